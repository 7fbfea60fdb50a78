"""A campaign's cases against its variants, and what each variant cost."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from django.db.models import Count, Max, Min, Q, Sum

from campaigns.models import Campaign, CampaignTarget, Run, Turn
from campaigns.vocabulary import FAILURES, RunStatus


@dataclass
class Cell:
    statuses: Counter[str] = field(default_factory=Counter)
    # By status, its latest run.
    latest: dict[str, int] = field(default_factory=dict)
    run: Run | None = None

    @property
    def passed(self) -> int:
        return self.statuses[RunStatus.PASSED]

    @property
    def scored(self) -> int:
        return self.passed + sum(self.statuses[status] for status in FAILURES)

    @property
    def telling_id(self) -> int | None:
        """A failure if there is one."""
        return next((self.latest[s] for s in (*FAILURES, *RunStatus) if s in self.latest), None)


@dataclass
class Row:
    scenario_id: int
    case: str
    cells: list[Cell]

    @property
    def disagrees(self) -> bool:
        """A variant that has no verdict does not agree with one that has."""
        return len({Fraction(c.passed, c.scored) if c.scored else None for c in self.cells}) > 1


class Spending(NamedTuple):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # None unless both prices are known, and every reply told its tokens.
    cost: float | None = None
    currency: str = ""


def grid_rows(campaign: Campaign, variants: list[str]) -> list[Row]:
    """In the order in which the cases were first played."""
    groups = campaign.runs.exclude(case_name="").values_list(
        "scenario_id", "case_name", "variant", "status"
    )
    cases: dict[tuple[int, str], dict[str, Cell]] = defaultdict(lambda: defaultdict(Cell))
    counted = groups.annotate(runs=Count("*"), latest=Max("pk"), first=Min("number"))
    for scenario_id, case, variant, status, runs, latest, _first in counted.order_by("first"):
        cell = cases[scenario_id, case][variant]
        cell.statuses[status], cell.latest[status] = runs, latest
    return [Row(*key, [cells[name] for name in variants]) for key, cells in cases.items()]


def load_runs(rows: list[Row]) -> None:
    cells = [cell for row in rows for cell in row.cells]
    runs = Run.objects.prefetch_related("turns").in_bulk(
        [c.telling_id for c in cells if c.telling_id]
    )
    for cell in cells:
        cell.run = runs.get(cell.telling_id or 0)


def spending(campaign: Campaign) -> dict[str, Spending]:
    """By variant."""
    targets = dict(
        CampaignTarget.objects.filter(playback=campaign.pk).values_list("variant", "spec")
    )
    untold = Q(reply__isnull=False) & (Q(prompt_tokens=None) | Q(completion_tokens=None))
    turns = Turn.objects.filter(run__campaign=campaign).order_by().values_list("run__variant")
    totals = turns.annotate(
        Sum("prompt_tokens"), Sum("completion_tokens"), untold=Count("pk", filter=untold)
    )
    found = {}
    for variant, sent, received, untold_replies in totals:
        spec, cost = targets.get(variant, {}), None
        if (
            {"input_price", "output_price"} <= spec.keys()
            and sent is not None
            and not untold_replies
        ):
            cost = (sent * spec["input_price"] + (received or 0) * spec["output_price"]) / 1e6
        found[variant] = Spending(sent, received, cost, spec.get("currency", "CNY"))
    return found
