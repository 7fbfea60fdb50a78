"""What a later campaign's runs say about each case that had a problem."""

from collections import Counter, defaultdict
from collections.abc import Collection

from analysis.problems.evidence import Affected, Evidence, Played, Result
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
    for key, (case, checks, replay) in waiting.items():
        for result, ids in later.results.get(key, {}).items():
            # A variant that never had the problem proves nothing for one that had.
            if result.variant not in case.variants and result.variant in case.source.variants:
                continue
            seen = sum(pk in shown for pk in ids)
            sign = _sign(case, checks, later, check_name or "", result)
            replay.signs += Counter({Sign.SHOWN: seen, sign: len(ids) - seen})
    return judged(
        replays,
        shown_runs=len(shown),
        controls=_controls(later, evidence, waiting, is_retest=check_name is not None),
        is_completed=later.campaign.status == CampaignStatus.COMPLETED,
    )


def _sign(
    case: Affected, seen_by: set[str | None], later: Played, added_check: str, result: Result
) -> Sign:
    status = result.status
    by_status = {RunStatus.PASSED: Sign.CLEAN, RunStatus.FAILED: Sign.OTHER_FAILURE}
    as_a_whole = by_status.get(RunStatus(status), Sign.UNSCORED)
    if status == RunStatus.ERRORED:
        return Sign.NO_ANSWER
    if not seen_by:
        return Sign.CLEAN
    if result.is_overruled:
        return as_a_whole
    results: dict[str | None, list[bool | None]] = defaultdict(list)
    for name, passed in result.checks:
        results[name].append(passed)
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
