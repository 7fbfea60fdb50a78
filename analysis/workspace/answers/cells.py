"""A result's cells as a reader sees them."""

from typing import Any, NamedTuple

from django.urls import reverse

from config.lib.text import as_id, shorten
from config.templatetags.formats import milliseconds, percent


class Cell(NamedTuple):
    text: str
    is_number: bool
    url: str


def shown_table(
    result: dict[str, Any], rows: list[list[Any]]
) -> tuple[dict[int, str], list[list[Cell]]]:
    """The labels by column index, and the cells. A metric's unused grouping is left out."""
    labels = {
        index: result["labels"].get(name, name)
        for index, name in enumerate(result["columns"])
        if name not in result["labels"] or any(row[index] != "" for row in result["rows"])
    }
    return labels, [[_cell(result, result["columns"][i], row[i]) for i in labels] for row in rows]


def _cell(result: dict[str, Any], column: str, value: Any) -> Cell:
    if column in result["run_columns"] and as_id(str(value)):
        return Cell(f"#{value}", False, f"{reverse('run')}?run={value}")
    if not isinstance(value, int | float):
        return Cell("—" if value in (None, "") else shorten(value, 2000), False, "")
    match result["formats"].get(column):
        case "percent":
            text = percent(value).replace(".0%", "%")
        case "ms":
            text = milliseconds(value)
        case _:
            text = (
                str(value)
                if isinstance(value, int)
                else f"{round(value, 4) if abs(value) >= 1 else float(f'{value:.4g}')}"
            )
    return Cell(text, True, "")
