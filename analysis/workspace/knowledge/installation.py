"""Checking a team's folder against its database, and adding the bundled example."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from analysis.workspace.knowledge.entries import Metric, Table
from analysis.workspace.knowledge.folder import Folder, read_folder
from analysis.workspace.knowledge.parameters import fill
from analysis.workspace.models import KnowledgeBase
from analysis.workspace.queries.executor import execute, execute_unparsed
from analysis.workspace.queries.sources import DataSource, team_source
from config.lib.errors import Refusal

_SAMPLES = defaultdict(lambda: "1", date="2000-01-01", time="2000-01-01")


def faults_of(path: Path, address: str = "") -> list[str]:
    """With a data source, each metric is also run."""
    folder = read_folder("", path, team_source(address, ()).dialect)
    if folder.faults or not address:
        return folder.faults
    source = team_source(address, folder.tables)
    own_file = Path(str(connection.settings_dict["NAME"])).resolve()
    if address == settings.DATABASE_URL or Path(address).resolve() == own_file:
        return [_("That is Yanpan's own database, which also holds users and keys.")]
    return source_faults(folder, source)


def source_faults(folder: Folder, source: DataSource) -> list[str]:
    try:
        execute(source, "SELECT 1")
    except Refusal as refusal:
        return [str(refusal)]
    faults = []
    for entry in (entry for entry in folder.entries if entry.kind in ("table", "metric")):
        try:
            check = _check_table if entry.kind == "table" else _check_metric
            check(entry.spec, source)
        except Refusal as refusal:
            faults.append(f"{entry.file}: {refusal}")
    return faults


def _check_table(table: Table, source: DataSource) -> None:
    found = execute(source, f"SELECT * FROM {table.name.en} LIMIT 0")["columns"]
    _require(map(str.lower, table.fields), [*map(str.lower, found)])


def _check_metric(metric: Metric, source: DataSource) -> None:
    """With its defaults, and with a sample for each parameter that has none."""
    samples: dict[str, str] = {}
    bound = fill(metric, source, samples)
    for name, parameter in metric.parameters.items():
        if bound[name].fault and parameter.default is None:
            samples[name] = next((c.value for c in bound[name].choices), _SAMPLES[parameter.type])
            bound = fill(metric, source, samples)
        if bound[name].fault and bound[name].choices:
            raise Refusal(bound[name].fault)
    values = {name: one.value for name, one in bound.items()}
    if source.views:  # On no campaign, so that the check takes no longer as the runs grow.
        values["campaign"] = 0
    # The folder's reader has checked the SQL.
    found = execute_unparsed(source, metric.sql, values, lambda: False)["columns"]
    _require([*metric.figures, *(metric.chart.columns if metric.chart else ())], found)


def _require(columns: Iterable[str], found: list[str]) -> None:
    if missing := set(columns) - set(found):
        raise Refusal(_("The result has no column “%s”.") % min(missing))


def add_example() -> None:
    """Its data is made up, so it is there only for those who ask."""
    KnowledgeBase.objects.get_or_create(key="example", defaults={"folder": ""})
