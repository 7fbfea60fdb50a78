"""From a group of runs to a finding, with counts that code makes and intervals where it sampled."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from analysis.builtin.severity import severity_by_count
from analysis.diagnosis.grouping import Cause
from analysis.inputs.examples import Example
from analysis.inputs.facts import Facts
from analysis.models import Diagnosis, Fault
from analysis.problems.attachment import Claim
from analysis.problems.evidence import Failure
from analysis.schema import Estimate, Finding, Quote, Rate
from campaigns.reporting.intervals import wilson
from campaigns.vocabulary import RunStatus

CITED_RUNS, QUOTES = 3, 2


@dataclass
class Counted:
    """A problem that is settled before the two stages. They describe it, and cannot recount it."""

    finding: Finding
    claim: Claim
    by_scenario: Counter[str]

    @property
    def id(self) -> str:
        return self.finding["id"]

    @cached_property
    def run_ids(self) -> list[str]:
        return list(dict.fromkeys(str(run_id) for run_id, _position in self.claim.failures))


def rate_among(sample: Collection[str], run_ids: Collection[str], total: int) -> Rate:
    hits = len(set(run_ids).intersection(sample))
    share = hits / len(sample)
    bounds = wilson(share, len(sample)) if len(sample) < total else [share, share]
    return {"runs": hits, "sample": len(sample), "value": share, "ci": bounds}


@dataclass
class Counting:
    facts: Facts
    examples: Mapping[str, Example]
    diagnoses: Mapping[str, Diagnosis]
    # All the runs of this kind, those that the model looked at, and the random ones of those.
    total: int
    examined: Collection[str]
    sample: Collection[str]
    has_verdicts: bool

    def count(self, cause: Cause) -> Counted:
        runs = [self.examples[key].run for key in cause.run_ids]
        read = [self.diagnoses[key] for key in cause.run_ids if key in self.diagnoses]
        by_scenario = Counter(str(run.scenario_id) for run in runs)
        cited = self._cited(cause)
        failures = self._failures(cause)
        finding: Finding = {
            "id": cause.id,
            "severity": "medium",
            "title": cause.title,
            "description": cause.description or (read[0].cause if read else ""),
            "scenario_ids": [key for key, _count in by_scenario.most_common()],
            "evidence_run_ids": cited,
            "quotes": self.quotes_of(cited),
            "pattern_ids": list(dict.fromkeys(filter(None, map(self._pattern_of, failures)))),
            "fault": cause.fault,
            "harmful": cause.fault == Fault.AGENT and any(found.is_harmful for found in read),
            "read_runs": len(read),
        }
        size = len(runs)
        if self.sample and not self.has_verdicts:
            finding["rate"] = rate_among(self.sample, cause.run_ids, self.total)
            finding["rubric"] = cause.rubric
            size = round(finding["rate"]["value"] * self.total)
        elif self.sample:
            finding["estimate"] = self._estimate(cause)
            size = finding["estimate"]["runs"]
        finding["severity"] = severity_by_count(self.facts, size, by_scenario) or "medium"
        claim = Claim.of_runs(finding, failures, is_observed=not self.has_verdicts)
        claim.problem = cause.known
        return Counted(finding, claim, by_scenario)

    def quotes_of(self, run_ids: list[str]) -> list[Quote]:
        read = (self.diagnoses[key] for key in run_ids if key in self.diagnoses)
        quotes = {
            found.quote: Quote(run_id=str(found.run_id), text=found.quote, turn=found.turn)
            for found in read
            if found.quote
        }
        return list(quotes.values())[:QUOTES]

    def _cited(self, cause: Cause) -> list[str]:
        """Runs that were read, if any were: harmful ones first, and from different cases."""
        read = [key for key in cause.run_ids if key in self.diagnoses]
        read.sort(key=lambda k: (not self.diagnoses[k].is_harmful, not self.diagnoses[k].quote))
        firsts: dict[str, str] = {}
        for key in read or cause.run_ids:
            firsts.setdefault(self.examples[key].run.case_name or key, key)
        return list(dict.fromkeys([*firsts.values(), *(read or cause.run_ids)]))[:CITED_RUNS]

    def _failures(self, cause: Cause) -> dict[Failure, bool]:
        """Each with whether its whole pattern is here, as far as that was examined."""
        found: list[Failure] = []
        runs = [self.examples[key].run for key in cause.run_ids]
        shared = Counter(key for run in runs for key in run.pattern_ids)
        for run in runs:
            # An error is no cause that reading finds, so it is the check that such a run broke.
            keys = list(enumerate(run.pattern_ids))[run.status == RunStatus.ERRORED :]
            named = [position for position, key in keys if key in cause.pattern_ids]
            commonest = max(keys, key=lambda pair: shared[pair[1]], default=(0, ""))[0]
            found += [(run.pk, position) for position in named or [commonest]]
        counts = Counter(map(self._pattern_of, found))
        whole = {key for key, n in counts.items() if key and n >= self._examined_patterns[key]}
        whole -= self.facts.mixed_patterns
        return {failure: self._pattern_of(failure) in whole for failure in found}

    def _pattern_of(self, failure: Failure) -> str:
        run_id, position = failure
        keys = self.examples[str(run_id)].run.pattern_ids[position : position + 1]
        return next((key for key in keys if key in self.facts.patterns), "")

    @cached_property
    def _examined_patterns(self) -> Counter[str]:
        return Counter(p for key in self.examined for p in self.examples[key].run.pattern_ids)

    def _estimate(self, cause: Cause) -> Estimate:
        """What was examined is certain, so it bounds the estimate on both sides."""
        rate, least = rate_among(self.sample, cause.run_ids, self.total), len(cause.run_ids)
        most = least + self.total - len(self.examined)
        low, runs, high = (
            min(max(count, least), most)
            for count in (
                math.floor(rate["ci"][0] * self.total),
                round(rate["value"] * self.total),
                math.ceil(rate["ci"][1] * self.total),
            )
        )
        return {"runs": runs, "ci": [low, high], "sample": len(self.sample)}
