"""What a later campaign's runs say about each case that had a problem."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from analysis.problems.evidence import Affected, Evidence, Played
from analysis.problems.outcomes import Counts, Outcome, Replay, Sign, judged
from campaigns.models import CampaignStatus
from campaigns.runs.case_identity import CaseKey
from campaigns.vocabulary import RunStatus


def outcome_in(
    later: Played, evidence: Evidence, shown: Collection[int], *, check_name: str | None
) -> tuple[Outcome, Counts]:
    """`shown` holds run ids. `check_name` is None unless the campaign is this problem's retest."""
    replays: list[Replay] = []
    waiting: dict[CaseKey, tuple[Affected, set[str | None], Replay]] = {}
    for case, key in evidence.cases_in(later):
        if key not in waiting:  # It may have had the problem under an earlier name too.
            replays.append(Replay(case.shown, case.played))
            waiting |= {key: (case, case.checks_in(later, key), replays[-1])} if key else {}
    runs = later.campaign.runs.exclude(status=RunStatus.CANCELLED)
    if all(isinstance(key.name, str) for key in waiting) and len(waiting) < 500:
        runs = runs.filter(case_name__in={key.name for key in waiting})
    columns = ("pk", "scenario_id", "case_name", "variant", "status", "checks", "overruled")
    for pk, scenario, name, variant, *result in runs.values_list(*columns).iterator(5000):
        if found := waiting.get(later.key_of(pk, scenario, name)):
            case, checks, replay = found
            # A variant that never had the problem proves nothing for one that had.
            if variant not in case.variants and variant in case.source.variants:
                continue
            sign = (
                Sign.SHOWN if pk in shown else _sign(case, checks, later, check_name or "", *result)
            )
            replay.signs[sign] += 1
    return judged(
        replays,
        shown_runs=len(shown),
        controls=_controls(later, evidence, waiting, is_retest=check_name is not None),
        is_completed=later.campaign.status == CampaignStatus.COMPLETED,
    )


def _sign(
    case: Affected,
    seen_by: set[str | None],
    later: Played,
    added_check: str,
    status: str,
    checks: list[dict[str, Any]] | None,
    overruled: object,
) -> Sign:
    by_status = {RunStatus.PASSED: Sign.CLEAN, RunStatus.FAILED: Sign.OTHER_FAILURE}
    as_a_whole = by_status.get(RunStatus(status), Sign.UNSCORED)
    if status == RunStatus.ERRORED:
        return Sign.NO_ANSWER
    if not seen_by:
        return Sign.CLEAN
    if overruled:
        return as_a_whole
    results: dict[str | None, list[bool | None]] = defaultdict(list)
    for check in checks or ():
        results[check["name"]].append(check["passed"])
    needed = {added_check} if added_check in results else seen_by
    # Another tool's verdict on the whole run can be compared only with another of that kind.
    if None not in needed and not later.defined and (needed == {""} or not results):
        return as_a_whole
    if not needed <= results.keys():
        return Sign.UNCHECKED
    held = [passed for name in needed for passed in results[name]]
    if not all(held):
        return Sign.OTHER_FAILURE if False in held else Sign.UNSCORED
    broken = {name for name, found in results.items() if False in found}
    return Sign.CLEAN_BUT_BROKEN if broken - case.failed_checks else Sign.CLEAN


def _controls(
    later: Played, evidence: Evidence, affected: Collection[CaseKey], *, is_retest: bool
) -> Counter[bool]:
    """The runs of the other cases that always passed when the problem was last seen."""
    keys: Collection[CaseKey] = later.statuses if is_retest else ()
    if evidence.cases and affected and not is_retest:
        source = evidence.cases[0].source
        keys = [
            key
            for earlier, key in later.cases_from(source).items()
            if source.statuses.get(earlier, Counter()).keys() == {RunStatus.PASSED}
        ]
    statuses = sum(
        (later.statuses.get(key, Counter()) for key in keys if key not in affected), Counter[str]()
    )
    failed = statuses[RunStatus.FAILED] + statuses[RunStatus.ERRORED]
    return +Counter({True: statuses[RunStatus.PASSED], False: failed})
