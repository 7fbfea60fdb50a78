from datetime import datetime
from typing import Any

from django.db import migrations
from django.db.models import F
from django.utils import timezone

from campaigns.scoring.critical import critical_outcome
from config.forms.versions import version_of

RESULT = ("status", "score", "reason", "failure_kind", "failure_label", "failure_turn")
BATCH, EDITIONS = 500, 2**31


def add_verdicts(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("campaigns", "Run").objects.filter(overruled__isnull=False)
    verdict = apps.get_model("campaigns", "Verdict")
    for campaign_id in list(runs.values_list("campaign", flat=True).distinct()):
        of_campaign, last = runs.filter(campaign=campaign_id).order_by("number"), 0
        while batch := list(of_campaign.filter(number__gt=last)[:BATCH]):
            rows, last = [], batch[-1].number
            for run in batch:
                original = {key: run.overruled["original"][key] for key in RESULT}
                rows += [
                    verdict(run=run, kind="original", checks=run.checks, **original),
                    verdict(
                        run=run,
                        kind="person",
                        at=_moment(run.overruled.get("at", "")),
                        **{key: run.overruled.get(key, "") for key in ("by", "note")},
                        **{key: getattr(run, key) for key in RESULT},
                    ),
                ]
                if run.status == original["status"]:
                    _make_agreement(apps, run, original)
            verdict.objects.bulk_create(rows)


def _moment(text: str) -> datetime | None:
    """An imported file may have had any text there."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if not 1970 <= moment.year <= 2200:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.get_default_timezone())


def _make_agreement(apps: Any, run: Any, original: dict[str, Any]) -> None:
    """Its note had taken the place of the reason. The edition moves as it does for a restore."""
    before, after = (int(version_of([run.pk, state]), 16) for state in (run.overruled, None))
    critical = critical_outcome(run.critical, run.status, run.checks)
    type(run).objects.filter(pk=run.pk).update(
        **original, overruled=None, pattern_id=None, critical=critical
    )
    apps.get_model("campaigns", "Campaign")._base_manager.filter(pk=run.campaign_id).update(
        revision=F("revision") + 1, edition=(F("edition") + (after - before) % EDITIONS) % EDITIONS
    )
    apps.get_model("campaigns", "StoredReport").objects.filter(campaign=run.campaign_id).delete()


class Migration(migrations.Migration):
    # Apart from the changes of the tables, which PostgreSQL refuses after rows have changed.
    dependencies = [("campaigns", "0009_verdicts_and_metadata")]

    operations = [migrations.RunPython(add_verdicts, migrations.RunPython.noop)]
