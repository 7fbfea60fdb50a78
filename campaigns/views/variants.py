from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from campaigns.models import Campaign
from campaigns.reporting.report import report_of
from campaigns.reporting.variant_grid import Spending, grid_rows, load_runs, spending

PAGE_SIZE = 20
SHOWN_VARIANTS = 12


@require_safe
def grid(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=campaign_id)
    report = report_of(campaign)
    variants = report["variants"][:SHOWN_VARIANTS]
    names, spent = [variant["name"] for variant in variants], spending(campaign)
    rows = grid_rows(campaign, names) if names else []
    disagreeing = [row for row in rows if row.disagrees]
    only_those = request.GET.get("only") == "disagreements"
    page = Paginator(disagreeing if only_those else rows, PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    load_runs(list(page))
    scenarios = {int(scenario["id"]): scenario["name"] for scenario in report["scenarios"]}
    context = {
        "campaign": campaign,
        "variants": [(v, spent.get(v["name"], Spending())) for v in variants],
        "comparisons": _comparisons(campaign, names),
        "page": page,
        "rows": [(row, scenarios.get(row.scenario_id, "")) for row in page],
        "counts": {"all": len(rows), "disagreeing": len(disagreeing)},
        "only_those": only_those,
    }
    return render(request, "campaigns/variants.html", context)


def _comparisons(campaign: Campaign, names: list[str]) -> list[dict[str, object]]:
    """Each variant against the first, case by case."""
    from campaigns.reporting.comparison.result import compare  # numpy loads only when it is needed.
    from campaigns.reporting.comparison.sentences import account
    from campaigns.reporting.comparison.sides import Side

    if not campaign.is_terminal:
        return []
    results = (
        (name, compare(Side(campaign, names[0]), Side(campaign, name), page="1"))
        for name in names[1:]
    )
    return [
        {"base": names[0], "new": name, "result": result, "account": account(result)}
        for name, result in results
    ]
