"""A chart is a few checked names of columns. No drawing code or option comes from a model."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from django.utils.translation import gettext as _

from campaigns.specs.base import Spec
from config.lib.errors import Refusal

if TYPE_CHECKING:
    from analysis.workspace.queries.executor import Result

MAX_SERIES = 24
HISTOGRAM_BINS = 20


class ChartSpec(Spec):
    kind: Literal["trend", "bars", "distribution", "scatter"]
    x: str
    y: list[str] = []
    # A column whose values each get a line or a colour.
    series: str = ""

    @property
    def columns(self) -> list[str]:
        return [self.x, *self.y, *filter(None, [self.series])]


def drawing(spec: ChartSpec, result: "Result", labels: dict[str, str]) -> dict[str, Any]:
    """The chart's categories and series, ready to draw."""
    for column in spec.columns:
        if column not in result["columns"]:
            raise Refusal(
                _("The result has no column “%s”.") % column
                + " "
                + _("Use one of: %s.") % ", ".join(result["columns"])
            )
    rows = [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]
    for column in spec.y if spec.kind in ("trend", "bars") else [spec.x, *spec.y]:
        if any(isinstance(row[column], str) for row in rows):
            raise Refusal(_("“%s” holds text, and a chart needs numbers there.") % column)
    if spec.kind == "distribution":
        return _histogram([row[spec.x] for row in rows if row[spec.x] is not None])
    if not spec.y:
        raise Refusal(_("Name at least one column in y."))

    points: dict[str, list[list[Any]]] = {}
    for row in rows:
        for column in spec.y:
            group = [_text(row[spec.series])] if spec.series else []
            name = " · ".join(
                group + ([labels.get(column, column)] if len(spec.y) > 1 or not group else [])
            )
            points.setdefault(name, []).append([row[spec.x], row[column]])
    if len(points) > MAX_SERIES:
        raise Refusal(_("A chart may have 24 series at most."))
    if spec.kind == "scatter":
        return {"series": [{"name": name, "data": pairs} for name, pairs in points.items()]}

    if any(len(dict(pairs)) < len(pairs) for pairs in points.values()):
        raise Refusal(_("Several rows have the same “%s”. Group them, or name a series.") % spec.x)
    places = list(dict.fromkeys(row[spec.x] for row in rows))
    if spec.kind == "trend":
        places = sorted((x for x in places if x is not None), key=lambda x: (isinstance(x, str), x))
    return {
        "categories": [_text(x) for x in places],
        "series": [
            {"name": name, "data": [*map(dict(pairs).get, places)]}
            for name, pairs in points.items()
        ],
    }


def _histogram(values: list[float]) -> dict[str, Any]:
    import numpy as np

    counts, edges = np.histogram(values, min(HISTOGRAM_BINS, len(set(values)) or 1))
    return {
        "categories": [f"{low:.4g}–{high:.4g}" for low, high in pairwise(edges)],
        "series": [{"name": _("Rows"), "data": counts.tolist()}],
    }


def _text(value: Any) -> str:
    return "—" if value in (None, "") else str(value)
