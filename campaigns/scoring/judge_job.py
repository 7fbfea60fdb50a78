import asyncio
from typing import NamedTuple

from campaigns.models import Judging, Run
from campaigns.models.run import in_batches
from campaigns.runs.conversation import join_turns
from campaigns.runs.records import CheckResult, RunRecord, VerdictRecord
from campaigns.scoring.critical import critical_outcome
from campaigns.scoring.helper_models import Helpers, Snapshot
from campaigns.scoring.judge_request import (
    is_judged_by,
    open_judge_checks,
    rubric_check_name,
    runs_without_own_verdict,
    takes_a_rubric,
    undecided_runs,
)
from campaigns.scoring.outcome import verdict
from campaigns.scoring.verdicts import append_verdicts
from campaigns.vocabulary import Critical, RunStatus
from config.jobs.lease import Lease
from modelconfigs.gateway.usage import Usage

# Saved this many runs at a time, which is also the most that a crash makes us pay for twice.
BATCH = 32


class _Judged(NamedTuple):
    run_id: int
    verdict: VerdictRecord
    calls: int
    is_decided: bool


def judge_unscored(lease: Lease) -> None:
    judging = Judging.objects.select_related("campaign").get(pk=lease.subject_id)
    campaign = judging.campaign
    judges = {s.pk: judging.model or s.bound_models.get("judge") for s in campaign.scenarios.all()}
    helpers = Helpers(filter(None, judges.values()))
    waiting = runs_without_own_verdict if judging.is_added else undecided_runs
    runs = waiting(campaign).filter(number__gt=judging.reached)

    async def judge_all(batch: list[Run]) -> list[_Judged]:
        found = await asyncio.gather(
            *(
                _judge(helpers, judge, run, judging)
                for run in batch
                if (judge := judges[run.scenario_id])
            )
        )
        return [*filter(None, found)]

    with asyncio.Runner() as loop:
        try:
            for batch in in_batches(runs.prefetch_related("turns"), BATCH):
                judged = loop.run(judge_all(batch))
                _save(lease, judging, judged, reached=batch[-1].number)
                in_vain = sum(j.calls for j in judged) >= BATCH // 2
                if in_vain and not any(j.is_decided for j in judged) and helpers.is_broken:
                    break  # The judge is still broken, and the rest would fail in the same way.
        finally:
            loop.run(helpers.__aexit__())
    with lease.finish():
        Judging.objects.filter(pk=judging.pk).update(active=False)


async def _judge(helpers: Helpers, model: Snapshot, run: Run, judging: Judging) -> _Judged | None:
    messages, checks = (
        join_turns(run.turns.all()),
        [CheckResult(**check) for check in run.checks or ()],
    )
    waiting, rubric = open_judge_checks(run.checks), judging.rubric
    added = CheckResult(name=rubric_check_name(rubric), rubric=rubric)
    if judging.is_added:
        checks = [*(check for check in checks if check.name != added.name), added]
        waiting = [] if is_judged_by(rubric, run.checks) else [len(checks) - 1]
    elif not waiting and rubric and takes_a_rubric(run.campaign, run.status, run.checks):
        # It takes the place of whatever else gave no verdict.
        checks = [*(check for check in checks if check.passed is not None), added]
        waiting = [len(checks) - 1]
    if not (waiting and messages):
        return None
    usage = Usage()
    for index in waiting:
        checks[index] = await helpers.judge(model, checks[index], messages, usage)
    outcome = verdict(checks, {})
    result = RunRecord(checks=checks, **outcome).columns()
    critical = critical_outcome(run.critical, result["status"], result["checks"])
    # A run that had failed keeps its pattern, unless it now turns out to be a critical failure.
    if run.failure_kind and critical != Critical.BROKEN:
        result["failure_kind"], result["failure_label"] = run.failure_kind, run.failure_label
        result["failure_turn"] = run.failure_turn
    given = helpers.judges_verdict(model, (checks[index] for index in waiting), usage, result)
    is_open = result["status"] == RunStatus.UNSCORED or critical == Critical.UNPROVEN
    return _Judged(run.pk, given, len(waiting), is_decided=not is_open)


def _save(lease: Lease, judging: Judging, judged: list[_Judged], *, reached: int) -> None:
    judging.done += sum(j.calls for j in judged)
    judging.scored += sum(j.is_decided for j in judged)
    judging.reached = reached
    for check in (check for j in judged if not j.is_decided for check in j.verdict.checks):
        if check.rubric and check.passed is None:
            judging.error = check.reason
    with lease.write():
        append_verdicts(judging.campaign, {j.run_id: j.verdict for j in judged})
        judging.save(update_fields=["done", "scored", "reached", "error"])
        lease.note_progress()
