"""The report that pages, the API, exports and prompts all read."""

from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from campaigns.models import Campaign, PatternLabel, StoredReport
from campaigns.vocabulary import RunStatus
from config.templatetags.formats import interval, percent
from config.text import one_line, printable, shorten

Report = dict[str, Any]


# While runs are coming in, a report is kept this many times as long as it took to build.
KEPT_FOR_BUILD_TIMES = 20


def stored_report(campaign: Campaign) -> StoredReport:
    now = timezone.now()
    stored = StoredReport.objects.filter(campaign=campaign).defer("breakdown").first()
    if stored and (stored.stale_at is None or stored.stale_at > now):
        return stored
    from campaigns.reporting.building import build_report  # numpy loads only when it is needed.

    started = timezone.now()
    built = build_report(campaign)
    if not campaign.is_terminal:
        built.stale_at = now + (timezone.now() - started) * KEPT_FOR_BUILD_TIMES
    with transaction.atomic():
        if campaign.lock_at_revision():
            StoredReport.objects.filter(campaign=campaign).delete()
            built.save()
            PatternLabel.objects.filter(campaign=campaign).delete()
            PatternLabel.objects.bulk_create(
                PatternLabel(campaign=campaign, key=pattern["id"], label=pattern["label"])
                for pattern in built.sections["patterns"]
            )
    return built


def mark_out_of_date(campaign: Campaign) -> None:
    """Call it in the transaction that ends a campaign, or changes a finished one's runs."""
    Campaign.with_hidden.filter(pk=campaign.pk).update(revision=F("revision") + 1)
    campaign.refresh_from_db(fields=["revision"])
    StoredReport.objects.filter(campaign=campaign).delete()


def report_of(campaign: Campaign) -> Report:
    stored = stored_report(campaign)
    return {
        "campaign": heading(campaign),
        "summary": stored.summary,
        **stored.sections,
        "notes": campaign.notes,
    }


def heading(campaign: Campaign) -> dict[str, str]:
    return {"id": str(campaign.pk), "name": campaign.name, "status": campaign.status}


def summary_text(campaign: Campaign) -> str:
    """A few lines for a terminal: the result, and the main cause of whatever did not pass."""
    report = report_of(campaign)
    summary = report["summary"]
    shown = {
        "id": campaign.pk,
        "rate": percent(summary["pass_rate"]),
        "range": interval(summary["pass_rate_ci"]),
    }
    lines = [
        _("Campaign %(id)s: %(runs)d runs, %(passed)d passed, pass rate %(rate)s (%(range)s).")
        % (summary | shown),
        ", ".join(
            f"{label} {summary[key]}" for key, label in RunStatus.choices[1:] if summary[key]
        ),
        *(f"  {pattern['count']} × {pattern['label']}" for pattern in report["patterns"][:3]),
    ]
    if unscored := campaign.runs.filter(status=RunStatus.UNSCORED).order_by("number").first():
        lines.append(
            unscored.reason
            and f"  {RunStatus.UNSCORED.label}: {shorten(one_line(unscored.reason), 200)}"
        )
    return printable("\n".join(filter(None, lines)))


def worst_first(scenarios: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """By the number of failures, which is how much there is to gain."""
    return sorted(scenarios, key=lambda s: (-s["failed"] - s["errored"], s["pass_rate"] or 0))
