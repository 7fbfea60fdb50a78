import asyncio

from django.utils.translation import gettext as _

from campaigns.models import Judging, Run
from campaigns.models.run import in_batches
from campaigns.reporting.report_cache import mark_out_of_date
from campaigns.runs.conversation import join_turns
from campaigns.runs.records import CheckResult
from campaigns.scoring.critical import critical_outcome
from campaigns.scoring.helper_models import Helpers, Snapshot
from campaigns.scoring.judge_request import open_judge_checks, takes_a_rubric, undecided_runs
from campaigns.scoring.outcome import verdict
from campaigns.vocabulary import Critical, RunStatus
from config.jobs.lease import Lease
from config.lib.text import one_line, shorten

# Saved this many runs at a time, which is also the most that a crash makes us pay for twice.
BATCH = 32


def judge_unscored(lease: Lease) -> None:
    judging = Judging.objects.select_related("campaign").get(pk=lease.subject_id)
    campaign = judging.campaign
    judges = {s.pk: judging.model or s.bound_models.get("judge") for s in campaign.scenarios.all()}
    helpers = Helpers(filter(None, judges.values()))
    runs = undecided_runs(campaign).filter(number__gt=judging.reached)

    async def judge_all(batch: list[Run]) -> list[int]:
        return await asyncio.gather(
            *(
                _judge(helpers, judge, run, judging.rubric)
                for run in batch
                if (judge := judges[run.scenario_id])
            )
        )

    with asyncio.Runner() as loop:
        try:
            for batch in in_batches(runs.prefetch_related("turns"), BATCH):
                calls = sum(loop.run(judge_all(batch)))
                scored = _save(lease, judging, batch, calls)
                if calls >= BATCH // 2 and not scored and helpers.is_broken:
                    break  # The judge is still broken, and the rest would fail in the same way.
        finally:
            loop.run(helpers.__aexit__())
    with lease.finish():
        Judging.objects.filter(pk=judging.pk).update(active=False)


async def _judge(helpers: Helpers, model: Snapshot, run: Run, rubric: str) -> int:
    """Changes the run in memory, and returns the number of calls."""
    messages, checks = (
        join_turns(run.turns.all()),
        [CheckResult(**check) for check in run.checks or ()],
    )
    waiting = open_judge_checks(run.checks)
    if not waiting and rubric and takes_a_rubric(run.campaign, run.status, run.checks):
        name = _("%(check)s “%(value)s”") % {
            "check": _("Judged by a model"),
            "value": shorten(one_line(rubric), 80),
        }
        # It takes the place of whatever else gave no verdict.
        checks = [
            *(check for check in checks if check.passed is not None),
            CheckResult(name=name, rubric=rubric),
        ]
        waiting = [len(checks) - 1]
    if not (waiting and messages):
        return 0
    for index in waiting:
        checks[index] = await helpers.judge(model, checks[index], messages)
    outcome = verdict(checks, {})
    run.status, run.score, run.reason = outcome["status"], outcome["score"], outcome["reason"]
    run.checks = [check.as_data() for check in checks]
    run.critical = critical_outcome(run.critical, run.status, run.checks)
    # A run that had failed keeps its pattern, unless it now turns out to be a critical failure.
    if (failure := outcome["failure"]) and (
        not run.failure_kind or run.critical == Critical.BROKEN
    ):
        run.failure_kind, run.failure_label, run.failure_turn = failure.kind, "", failure.turn
    return len(waiting)


def _save(lease: Lease, judging: Judging, batch: list[Run], calls: int) -> int:
    waiting = [
        r for r in batch if r.status == RunStatus.UNSCORED or r.critical == Critical.UNPROVEN
    ]
    scored = len(batch) - len(waiting)
    judging.done, judging.scored, judging.reached = (
        judging.done + calls,
        judging.scored + scored,
        batch[-1].number,
    )
    for run in waiting:
        for index in open_judge_checks(run.checks):
            judging.error = (run.checks or [])[index]["reason"]
    fields = (
        "status",
        "score",
        "reason",
        "checks",
        "critical",
        "failure_kind",
        "failure_label",
        "failure_turn",
    )
    with lease.write():
        for run in batch:
            # Someone may have given it a verdict by hand in the meantime.
            still_open = Run.objects.filter(pk=run.pk, overruled__isnull=True)
            still_open.update(**{field: getattr(run, field) for field in fields})
        judging.save(update_fields=["done", "scored", "reached", "error"])
        lease.note_progress()
        if scored or any(run.status == RunStatus.FAILED for run in waiting):
            mark_out_of_date(judging.campaign)
    return scored
