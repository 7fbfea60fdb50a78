"""The report that pages, the API, exports and prompts all read."""

from typing import Any

from campaigns.models import Campaign, StoredReport

Report = dict[str, Any]


def stored_report(campaign: Campaign) -> StoredReport:
    if stored := StoredReport.objects.filter(campaign=campaign).defer("breakdown").first():
        return stored
    from campaigns.reporting.building import build_report  # numpy loads only when it is needed.

    built = build_report(campaign)
    if campaign.is_terminal:
        StoredReport.objects.bulk_create([built], ignore_conflicts=True)
    return built


def mark_out_of_date(campaign: Campaign) -> None:
    """Call it in the transaction that changes a finished campaign's runs."""
    StoredReport.objects.filter(campaign=campaign).delete()


def report_of(campaign: Campaign) -> Report:
    stored = stored_report(campaign)
    return {"campaign": heading(campaign), "summary": stored.summary, **stored.sections}


def heading(campaign: Campaign) -> dict[str, str]:
    return {"id": str(campaign.pk), "name": campaign.name, "status": campaign.status}


def worst_first(scenarios: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """By the number of failures, which is how much there is to gain."""
    return sorted(scenarios, key=lambda s: (-s["failed"] - s["errored"], s["pass_rate"] or 0))
