from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class WorkspaceConfig(AppConfig):
    name = "analysis.workspace"
    verbose_name = _("Workspace")

    def ready(self) -> None:
        from analysis.workspace import receivers

        receivers.connect()
