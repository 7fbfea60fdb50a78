"""Checking a team's folder against its database, and adding the bundled example."""

from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from analysis.workspace.knowledge.folder import read_folder
from analysis.workspace.knowledge.parameters import bind
from analysis.workspace.models import KnowledgeBase
from analysis.workspace.queries.executor import execute
from analysis.workspace.queries.sources import DataSource, team_source
from config.errors import Refusal


def faults_of(path: Path, address: str = "") -> list[str]:
    """With a data source, each metric is also run with its defaults."""
    folder = read_folder("", path, team_source(address, ()).dialect)
    if folder.faults or not address:
        return folder.faults
    source = team_source(address, folder.tables)
    own_file = Path(str(connection.settings_dict["NAME"])).resolve()
    if address == settings.DATABASE_URL or Path(address).resolve() == own_file:
        return [_("That is Yanpan's own database, which also holds users and keys.")]
    if fault := source_fault(source):
        return [fault]
    faults = []
    for table in (entry for entry in folder.entries if entry.kind == "table"):
        try:
            found = execute(source, f"SELECT * FROM {table.spec.name} LIMIT 0")["columns"]
            if missing := {*map(str.lower, table.spec.fields)} - {*map(str.lower, found)}:
                raise Refusal(_("The result has no column “%s”.") % min(missing))
        except Refusal as refusal:
            faults.append(f"{table.file}: {refusal}")
    for entry in (entry for entry in folder.entries if entry.kind == "metric"):
        if any(
            p.default is None and not (p.choices or p.options)
            for p in entry.spec.parameters.values()
        ):
            continue
        try:
            values = {name: bound.value for name, bound in bind(entry.spec, source, {}).items()}
            columns = execute(source, entry.spec.sql, values)["columns"]
            for column in (
                *entry.spec.figures,
                *(entry.spec.chart.columns if entry.spec.chart else ()),
            ):
                if column not in columns:
                    raise Refusal(_("The result has no column “%s”.") % column)
        except Refusal as refusal:
            faults.append(f"{entry.file}: {refusal}")
    return faults


def source_fault(source: DataSource) -> str:
    try:
        execute(source, "SELECT 1")
    except Refusal as refusal:
        return str(refusal)
    return ""


def add_example() -> None:
    """Its data is made up, so it is there only for those who ask."""
    KnowledgeBase.objects.update_or_create(key="example", defaults={"folder": ""})
