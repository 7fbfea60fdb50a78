from pathlib import Path
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from analysis.workspace.models import KnowledgeBase, RunnerConfig
from config.forms.secrets import KeepsSecrets, SecretField
from config.forms.versions import GuardsEdits
from config.lib.errors import Refusal


class KnowledgeBaseForm(KeepsSecrets, GuardsEdits, forms.ModelForm):  # type: ignore[type-arg]
    address = SecretField(
        label=_("Data source"),
        help_text=_(
            "The path of a SQLite file, or a postgresql:// URL. It is encrypted, and never shown "
            "again. Leave it empty to keep it."
        ),
    )

    class Meta:
        model = KnowledgeBase
        fields = ["key", "folder"]

    def clean(self) -> dict[str, Any]:
        from analysis.workspace.knowledge.installation import faults_of
        from analysis.workspace.knowledge.library import OWN
        from analysis.workspace.queries.sources import team_source

        given = self.cleaned_data
        try:
            address = given.get("address") or self.instance.source()
        except Refusal:
            address = ""
        if given.get("key") == OWN:
            self.add_error("key", _("This name is taken by Yanpan's own knowledge base."))
        if not address:
            self.add_error("address", _("This is required."))
        elif "folder" in given:
            given["folder"] = str(Path(given["folder"]).resolve())
            if team_source(address, ()).dialect == "sqlite":
                # The next start may be in another folder.
                address = str(Path(address).absolute())
            for fault in faults_of(Path(given["folder"]), address):
                self.add_error(None, fault)
            self.instance.set_source(address)
        return given


@admin.register(KnowledgeBase)
class KnowledgeBaseAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = KnowledgeBaseForm
    list_display = ["key", "folder"]


@admin.register(RunnerConfig)
class RunnerConfigAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ["name", "kind", "preset", "model"]
