from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class WorkspaceConfig(AppConfig):
    name = "analysis.workspace"
    verbose_name = _("Workspace")

    def ready(self) -> None:
        import_module("analysis.workspace.turn_job")  # Registers its job kind.
