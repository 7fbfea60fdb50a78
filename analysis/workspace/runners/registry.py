from django.utils.translation import gettext as _

from analysis.workspace.models import RunnerConfig
from analysis.workspace.runners.protocol import Runner
from config.accounts.roles import Role, Visitor, has_role
from config.lib.errors import Refusal
from config.lib.text import shorten
from modelconfigs.models import ModelConfig


def runners() -> list[Runner]:
    """The default first: the analysis default, else the default model, else the catalogue."""
    from analysis.workspace.runners.catalogue import CatalogueRunner
    from analysis.workspace.runners.model import ModelRunner
    from analysis.workspace.runners.outside.runner import OutsideRunner

    models = ModelConfig.objects.real_chat_models().exclude(name=CatalogueRunner.name)
    models = models.order_by("-is_analysis_default", "-is_default", "name")
    preferred = [ModelRunner(m) for m in models if m.is_analysis_default or m.is_default]
    others = [ModelRunner(m) for m in models if not (m.is_analysis_default or m.is_default)]
    return [*preferred, CatalogueRunner(), *others, *map(OutsideRunner, RunnerConfig.objects.all())]


def runners_for(user: Visitor) -> list[Runner]:
    is_trusted = has_role(user, Role.ADMINISTRATOR)
    return [runner for runner in runners() if is_trusted or not runner.restriction]


def runner_named(name: str, user: Visitor) -> Runner:
    """With no name, the default. No other runner ever stands in for one that is named."""
    known = runners()
    found = [runner for runner in known if runner.name == name] if name else known[:1]
    if not found:
        raise Refusal(
            _("The runner “%s” is disabled or does not exist, so nothing was sent.")
            % shorten(name, 60)
            + " "
            + _("Use one of: %s.") % ", ".join(runner.name for runner in runners_for(user))
        )
    if len(found) > 1:
        raise Refusal(_("The name “%s” is used twice. Rename one.") % name)
    if found[0].restriction and not has_role(user, Role.ADMINISTRATOR):
        raise Refusal(found[0].restriction)
    return found[0]
