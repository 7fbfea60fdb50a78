from django.db import IntegrityError, transaction
from django.utils.translation import gettext_lazy as _

from campaigns.forms.fields import GoalField, NameField
from campaigns.models import Agent
from campaigns.text.names import name_key
from campaigns.vocabulary import DEFAULT_PASS_GOAL
from config.forms.versions import GuardsEdits
from config.lib.errors import Refusal


class AgentForm(GuardsEdits):
    name = NameField(
        _("Name"),
        help_text=_("Files and scripts find the agent by this name. Change it there too."),
    )
    pass_goal = GoalField(_("Default goal"), _("For each new campaign that states no goal."))

    def apply(self, agent: Agent) -> None:
        agent.name, goal = self.cleaned_data["name"], self.cleaned_data["pass_goal"]
        agent.key = name_key(agent.name)
        agent.pass_goal = DEFAULT_PASS_GOAL if goal is None else goal
        try:
            with transaction.atomic():
                agent.save()
        except IntegrityError:
            raise Refusal(
                _("Another agent has this name. To join the two, move the campaigns to it.")
            ) from None
