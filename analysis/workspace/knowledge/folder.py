"""Reading a knowledge base's folder, with the file and line of each fault."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from analysis.workspace.knowledge.entries import Entry, Metric, Settings, Table, Term
from analysis.workspace.knowledge.parameters import typed
from analysis.workspace.queries import guard
from campaigns.ingest.files.source import Source
from campaigns.specs.base import SpecFault
from campaigns.specs.yaml_file import read_yaml
from config.lib.errors import Refusal
from config.management.base import opened

_FILES = ("base.yaml", "tables/*.y*ml", "terms/*.y*ml", "metrics/*.y*ml", "skills/*.md")


@dataclass
class Folder:
    key: str
    path: Path
    dialect: str
    settings: Settings | None = None
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def tables(self) -> list[str]:
        return [entry.spec.name.en.lower() for entry in self.entries if entry.kind == "table"]


def files_of(path: Path) -> list[Path]:
    return [file for pattern in _FILES for file in sorted(path.glob(pattern))]


def read_folder(key: str, path: Path, dialect: str) -> Folder:
    folder = Folder(key, path, dialect)
    if not (path / "base.yaml").is_file():
        folder.faults.append(_("There is no base.yaml in %s.") % path)
        return folder
    for file in files_of(path):
        name = file.relative_to(path).as_posix()
        try:
            if name == "base.yaml":
                with opened(file) as content, read_yaml(content) as data:
                    folder.settings = Settings.parse(data)
            else:
                kind = file.parent.name.removesuffix("s")
                entry = Entry(key, kind, file.stem, name, _read(folder, file, kind))
                folder.entries.append(entry)
        except Refusal as fault:
            folder.faults.append(f"{name}: {fault}")
    if not any(path.glob("metrics/*.y*ml")):
        folder.faults.append(_("There is no metrics/*.yaml in %s.") % path)
    return folder


def _read(folder: Folder, file: Path, kind: str) -> Term:
    with opened(file) as content:
        if kind == "skill":
            text = Source(content).text().strip()
            return Term.parse({"name": text.partition("\n")[0].lstrip("# "), "definition": text})
        with read_yaml(content) as data:
            if kind == "metric":
                # Without its shared parts, every metric would be blamed for base.yaml's fault.
                metric = Metric.parse(data)
                return _completed(metric, folder.settings, folder) if folder.settings else metric
            return (Table if kind == "table" else Term).parse(data)


def _completed(metric: Metric, shared: Settings, folder: Folder) -> Metric:
    """With the subqueries and parameters that it uses written in, so that it stands alone."""
    used: list[str] = []
    for name, sql in reversed(shared.subqueries.items()):  # Each may use those before it.
        reads = re.compile(rf"\b(?:FROM|JOIN)\s+{re.escape(name)}\b", re.IGNORECASE)
        if any(map(reads.search, [metric.sql, *used])):
            used.insert(0, f"{name} AS (\n{_indented(sql)}\n)")
    sql = metric.sql.strip()
    if used:
        opening = re.match(r"WITH(?:\s+RECURSIVE)?\s+", sql, re.IGNORECASE)
        head, rest = (
            (opening[0], ",\n" + sql[opening.end() :]) if opening else ("WITH ", "\n" + sql)
        )
        sql = head + ",\n".join(used) + rest
    with _blaming("sql"):
        guard.check(sql, dialect=folder.dialect, tables=folder.tables)

    declared, needed = shared.parameters | metric.parameters, guard.placeholders(sql)
    for place, names in (("sql", needed), ("defaults", metric.defaults)):
        if unknown := [name for name in names if name not in declared]:
            raise SpecFault((place,), _("The parameter “%s” is not declared.") % unknown[0])
    parameters = {
        name: parameter.model_copy(update={"default": metric.defaults.get(name, parameter.default)})
        for name, parameter in declared.items()
        if name in needed
    }
    for name, parameter in parameters.items():
        with _blaming("parameters", name):
            if parameter.options:
                guard.check(parameter.options, dialect=folder.dialect, tables=folder.tables)
            elif parameter.default is not None:
                typed(parameter, parameter.default, parameter.choices)
    return metric.model_copy(update={"sql": sql, "parameters": parameters})


def _indented(sql: str) -> str:
    return "\n".join(f"  {line}" for line in sql.strip().splitlines())


@contextmanager
def _blaming(*path: Any) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise SpecFault(path, str(refusal)) from None
