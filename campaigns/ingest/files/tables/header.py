"""Which row is the header, and what it calls each column."""

from collections import Counter
from collections.abc import Callable, Collection
from itertools import zip_longest
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from campaigns.ingest.files.source import at_line
from campaigns.ingest.files.tables.cells import NUMBER, Row, column_letters, column_shapes, shape
from campaigns.ingest.files.verdict_words import is_verdict
from config.lib.text import one_line


class _Look(NamedTuple):
    """One row, set against the rows below it."""

    cells: int
    known: int
    named: int
    has_numbers: bool
    # The weight of its cells that are like their columns, and of those that are not.
    alike: int
    unlike: int

    @property
    def is_data(self) -> bool:
        return self.alike > self.unlike

    @property
    def is_mostly_known(self) -> bool:
        """A row of labels and their values, such as "Date, 8 December", is half known at most."""
        return 2 * self.known > self.cells


def find_header(
    opening: list[Row], is_known: Callable[[str], bool], named: Collection[str]
) -> tuple[Row, bool]:
    """The likeliest row, and whether it can be trusted. `named` are columns that the user gave."""
    looks = [_look(row, opening[i + 1 :], is_known, named) for i, row in enumerate(opening)]
    width = max(look.cells for look in looks)

    def is_wide(look: _Look) -> bool:
        return 2 * look.cells > width

    def merit(index: int) -> tuple[int, ...]:
        look = looks[index]
        is_above_labels = any(
            is_wide(below) and below.unlike > 1 and not (below.alike or below.has_numbers)
            for below in looks[index + 1 : index + 2]
        )
        return (
            *(is_wide(look), look.named, look.is_mostly_known, not look.is_data),
            *(not look.has_numbers, not is_above_labels, look.known > 1 and look.known, -index),
        )

    best = max(range(len(opening)), key=merit)
    look = looks[best]
    is_below_data = any(is_wide(above) and above.is_data for above in looks[:best])
    is_sure = look.is_mostly_known or not (is_below_data or (look.is_data and look.known < 2))
    # Names that are merged downwards make a header's second row look like the whole header.
    if (
        best
        and looks[best - 1].known >= look.known
        and joined_header(opening[best - 1], opening[best:])
    ):
        best -= 1
    return opening[best], is_sure


def _look(
    row: Row, below: list[Row], is_known: Callable[[str], bool], named: Collection[str]
) -> _Look:
    cells = {index: cell for index, cell in enumerate(row.cells) if cell != ""}
    names = {i: one_line(c) for i, c in cells.items() if isinstance(c, str) and len(c) < 200}
    # Joined files repeat their header.
    others = [other.cells for other in below if other.cells != row.cells]
    columns, weights = column_shapes(others), Counter[bool]()
    for index in cells.keys() & columns.keys():
        is_alike = shape(cells[index]) in columns[index]
        if is_alike and index in names and is_known(names[index]):
            # "passed" may head a column of true and false.
            is_alike = any(other[index : index + 1] == [cells[index]] for other in others)
        weights[is_alike] += 2 if columns[index].most_common(1)[0][0] == NUMBER else 1
    return _Look(
        cells=len(cells),
        known=sum(map(is_known, set(names.values()))),
        named=len(set(names.values()).intersection(named)),
        has_numbers=NUMBER in map(shape, cells.values()),
        alike=weights[True],
        unlike=weights[False],
    )


def joined_header(header: Row, below: list[Row]) -> Row | None:
    """The names of a header that goes on in the next row, with a group's parts or with units."""
    if len(below) < 2 or below[0].number != header.number + 1 or not header.cells:
        return None
    pairs = list(zip_longest(header.cells, below[0].cells, fillvalue=""))
    # A name that is merged downwards is in both rows.
    parts = {i: part for i, (name, part) in enumerate(pairs) if part not in ("", name)}
    named = [i for i, (name, _part) in enumerate(pairs) if name != ""]

    def column(index: int) -> list[Any]:
        return [cell for row in below[1:] for cell in row.cells[index : index + 1] if cell != ""]

    # A run would fill the first column, as the others do.
    if not parts or min(parts) <= named[0] or not column(named[0]):
        return None
    groups = {index: max(i for i in named if i <= index) for index in parts}
    sizes, names = Counter(groups.values()), [name for name, _part in pairs]
    for index, part in parts.items():
        values = column(index)
        is_above_figures = bool(values) and all(
            is_verdict(v) or shape(v) == NUMBER for v in values[:3]
        )
        is_name = isinstance(part, str) and shape(part) != NUMBER and part not in values
        is_in_place = sizes[groups[index]] > 1 or (is_above_figures and not is_verdict(part))
        if not (is_name and is_in_place and groups[index] in parts):
            return None
        names[index] = f"{pairs[groups[index]][0]} {part}"
    return header._replace(cells=names)


def column_names(header: Row, width: int, is_known: Callable[[str], bool]) -> list[str]:
    """A column with no name, or with another's, gets its letter, so that it can be chosen."""
    cells: list[Any] = [*header.cells, *[""] * (width - len(header.cells))]
    names = [one_line(str(cell)) for cell in cells]
    counts = Counter(names)
    for name, count in counts.items():
        if count > 1 and name and is_known(name):
            raise at_line(header.line, _("The column “%s” is there twice. Rename one.") % name)
    return [
        name if name and counts[name] == 1 else f"{name} ({column_letters(index)})".lstrip()
        for index, name in enumerate(names)
    ]
