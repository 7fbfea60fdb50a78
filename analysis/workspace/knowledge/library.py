"""Every knowledge base, indexed in memory. An index follows its files by itself."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.workspace.knowledge.entries import Column, Entry
from analysis.workspace.knowledge.folder import Folder, files_of, read_folder
from analysis.workspace.knowledge.search import Index
from analysis.workspace.models import KnowledgeBase
from analysis.workspace.queries.sources import DataSource, own_source, team_source
from config.lib.errors import Refusal
from config.lib.home import locked_private_file
from config.lib.text import shorten

OWN = "yanpan"
SHIPPED = Path(__file__).resolve().parents[1] / "bases"


@dataclass
class Base:
    folder: Folder
    address: str
    # Each file's name, time of change and size, as last seen.
    stamp: list[tuple[str, float, int]]
    faults: list[str]
    indexed_at: datetime = field(default_factory=timezone.now)

    @property
    def changed_at(self) -> datetime | None:
        return datetime.fromtimestamp(max(s[1] for s in self.stamp), UTC) if self.stamp else None

    @property
    def name(self) -> str:
        return str(self.folder.settings.name) if self.folder.settings else self.folder.key

    @property
    def names(self) -> list[str]:
        shared = self.folder.settings
        return [self.folder.key, *((shared.name.zh, shared.name.en) if shared else ())]

    @property
    def label(self) -> str:
        """With the key, since a copied folder keeps its name."""
        return f"{self.name} ({self.folder.key})"

    @property
    def columns(self) -> dict[str, Column]:
        return self.folder.settings.columns if self.folder.settings else {}

    @property
    def source(self) -> DataSource:
        return (
            own_source()
            if self.folder.key == OWN
            else team_source(self.address, self.folder.tables)
        )


_indexed: dict[tuple[str, Path, str], Base] = {}


def _base(key: str, path: Path, address: str) -> Base:
    stamp = [
        (str(file), (s := file.stat()).st_mtime, s.st_size)
        for file in files_of(path)
        if file.exists()
    ]
    known = _indexed.get((key, path, address))
    if known is None or known.stamp != stamp:
        dialect = (own_source() if key == OWN else team_source(address, ())).dialect
        folder = read_folder(key, path, dialect)
        if known and folder.faults:  # A half-made edit must not take a good index away.
            known.stamp, known.faults = stamp, folder.faults
        else:
            known = _indexed[key, path, address] = Base(folder, address, stamp, folder.faults)
    return known


def _example() -> tuple[Path, str]:
    file = settings.HOME / "example.sqlite3"
    with locked_private_file(settings.HOME / "example.lock"):
        if not file.exists():
            with closing(sqlite3.connect(draft := file.with_suffix(".draft"))) as database:
                database.executescript((SHIPPED / "example/data.sql").read_text("utf-8"))
            draft.replace(file)
    return SHIPPED / "example", str(file)


def rebuild() -> None:
    _indexed.clear()


class Library:
    def __init__(self) -> None:
        self.bases = {OWN: _base(OWN, SHIPPED / OWN, "")}
        for row in KnowledgeBase.objects.all():
            try:
                place = (Path(row.folder), row.source()) if row.folder else _example()
                self.bases[row.key] = _base(row.key, *place)
            except Refusal as refusal:
                self.bases[row.key] = Base(
                    Folder(row.key, Path(row.folder), ""), "", [], [str(refusal)]
                )
        usable = (base.folder for base in self.bases.values() if base.folder.settings)
        self.entries = {entry.id: entry for folder in usable for entry in folder.entries}
        self.metrics = [entry for entry in self.entries.values() if entry.kind == "metric"]

    @cached_property
    def _index(self) -> Index:
        return Index(list(self.entries.values()))

    def search(self, question: str, kind: str = "") -> list[Entry]:
        return [entry for entry in self._index.search(question) if kind in ("", entry.kind)]

    def entry(self, entry_id: str, kind: str = "") -> Entry:
        found = self.entries.get(entry_id)
        if found is None or kind not in ("", found.kind):
            raise Refusal(_("The knowledge base has no such entry: %s") % shorten(entry_id, 100))
        return found

    def base(self, key: str) -> Base:
        if key not in self.bases:
            raise Refusal(
                _("There is no data source “%s”.") % shorten(key, 60)
                + " "
                + _("Use one of: %s.") % ", ".join(self.bases)
            )
        return self.bases[key]
