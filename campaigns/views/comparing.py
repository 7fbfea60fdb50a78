from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from campaigns.models import Campaign, Run
from campaigns.models.campaign import TERMINAL
from campaigns.reporting.comparison_words import account
from campaigns.reporting.report import report_of
from config.errors import Refusal
from config.text import as_id, storable

OFFERED_CAMPAIGNS = 200


@require_safe
def comparison(request: HttpRequest) -> HttpResponse:
    from campaigns.reporting.comparison import compare  # numpy loads only when it is needed.
    from campaigns.reporting.sides import Side

    chosen = [storable(request.GET.get(key, "")) for key in ("base", "new")]
    context: dict[str, object] = {"choices": _choices(chosen)}
    if all(chosen):
        try:
            result = compare(*map(Side.named, chosen))
        except Refusal as refusal:
            context["error"] = refusal
        else:
            ids = [case[f"{side}_run_id"] for case in result["flipped"] for side in ("base", "new")]
            runs = Run.objects.prefetch_related("turns").in_bulk(ids)
            flipped = [
                (case, [runs[int(case[f"{side}_run_id"])] for side in ("base", "new")])
                for case in result["flipped"]
            ]
            context |= {"result": result, "account": account(result), "flipped": flipped}
    return render(request, "campaigns/compare.html", context)


def _choices(chosen: list[str]) -> list[tuple[str, str]]:
    """Recent campaigns, and the variants of those that are chosen."""
    ids = {as_id(reference.partition(":")[0]) or 0 for reference in chosen}
    ended, choices = Campaign.objects.filter(status__in=TERMINAL), []
    for campaign in dict.fromkeys([*ended.filter(pk__in=ids), *ended[:OFFERED_CAMPAIGNS]]):
        choices.append((str(campaign.pk), f"#{campaign.pk} {campaign.name}"))
        for variant in report_of(campaign)["variants"] if campaign.pk in ids else ():
            choices.append(
                (f"{campaign.pk}:{variant['name']}", f"#{campaign.pk} › {variant['name']}")
            )
    return choices
