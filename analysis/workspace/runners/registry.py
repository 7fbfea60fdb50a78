from django.utils.translation import gettext as _

from analysis.workspace.models import Agent
from analysis.workspace.runners.protocol import Runner
from config.errors import Refusal
from config.text import shorten
from modelconfigs.models import ModelConfig


def runners() -> list[Runner]:
    """The default first: the analysis default, else the default model, else the catalogue."""
    from analysis.workspace.runners.agents.runner import AgentRunner
    from analysis.workspace.runners.catalogue import CatalogueRunner
    from analysis.workspace.runners.model import ModelRunner

    models = ModelConfig.objects.real_chat_models().order_by(
        "-is_analysis_default", "-is_default", "name"
    )
    preferred = [ModelRunner(m) for m in models if m.is_analysis_default or m.is_default]
    others = [ModelRunner(m) for m in models if not (m.is_analysis_default or m.is_default)]
    return [*preferred, CatalogueRunner(), *others, *map(AgentRunner, Agent.objects.all())]


def runner_named(name: str) -> Runner:
    known = runners()
    if found := next((runner for runner in known if name in ("", runner.name)), None):
        return found
    raise Refusal(
        _("There is no runner “%s”.") % shorten(name, 60)
        + " "
        + _("Use one of: %s.") % ", ".join(r.name for r in known)
    )
