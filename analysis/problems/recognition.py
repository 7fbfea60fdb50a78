"""Which of a campaign's failures are a known problem, by how they look and where they are."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice

from analysis.problems.evidence import Evidence, Failure, Played, look
from campaigns.reporting.patterns.failures import is_mixed
from campaigns.runs.case_identity import CaseKey
from config.lib.language import in_analysis_language

# Of each problem, so many wordings are grouped with the campaign's.
WORDINGS = 200

Look = tuple[str, str]


class Recognition:
    def __init__(self, played: Played, known: Mapping[int, Evidence]) -> None:
        """`known` is by problem id."""
        self._played, self._known = played, known
        self._by_look: dict[Look, list[Failure]] = defaultdict(list)
        for failure, run in played.failures.items():
            self._by_look[look(run)].append(failure)
        self._by_clause: dict[Look, set[Look]] = defaultdict(set)
        for key in filter(all, self._by_look):
            for clause in _clauses(key[1]):
                self._by_clause[key[0], clause].add(key)
        self._alike = self._grouped_wordings()

    def alike(self, problem_id: int, *, typical_only: bool = False) -> set[Failure]:
        """The failures with one of its symptoms, in any case."""
        symptoms = self._known[problem_id].symptoms.items()
        own = {key for key, symptom in symptoms if symptom.is_typical or not typical_only}
        found = own.union(*{self._alike[key] for key in own if key in self._alike})
        # A reason may name several faults. That shows each, and is no ground to dismiss the rest.
        wider = {key for known in filter(all, own) for key in self._naming(known)} - own
        found = found - wider if self._known[problem_id].is_dismissed else found | wider
        return {failure for key in found for failure in self._by_look.get(key, ())}

    def _naming(self, known: Look) -> set[Look]:
        """The reasons here that have all of its clauses."""
        found = [self._by_clause.get((known[0], clause), set()) for clause in _clauses(known[1])]
        return set.intersection(*found) if found else set()

    def occurrences(self, problem_id: int, *, check_name: str = "") -> set[Failure]:
        """Also where an affected case fails the check that saw it, or `check_name`."""
        played, found = self._played, self.alike(problem_id, typical_only=True)
        if not played.failures:
            return found
        alike = self.alike(problem_id)
        checks: dict[CaseKey, set[str | None]] = defaultdict(set)
        for case, key in (evidence := self._known[problem_id]).cases_in(played):
            if key:
                checks[key] |= case.checks_in(played, key)
        for failure, run in played.failures.items():
            if (seen_by := checks.get(played.case_of(run))) is None:
                continue
            # Another tool's check may be a judge of everything, and so may a dismissed rubric.
            is_telling = run.label or (played.defined and not evidence.is_dismissed)
            is_same_check = run.check and (
                run.check == check_name or (is_telling and run.check in seen_by)
            )
            if failure in alike or is_same_check:
                found.add(failure)
        return found

    def _grouped_wordings(self) -> dict[Look, frozenset[Look]]:
        """Known reasons are grouped together with the campaign's, as in a comparison."""
        known = {
            key: symptom.example
            for evidence in self._known.values()
            for key, symptom in islice(evidence.symptoms.items(), WORDINGS)
            if all(key)
        }
        own = [run for run in self._played.failures.values() if all(look(run))]
        if not (known and own):
            return {}
        from campaigns.reporting.patterns.groups import find_patterns  # It loads numpy.

        runs = (
            run._replace(number=number, critical=None, kind="")
            for number, run in enumerate([*known.values(), *own])
        )
        with in_analysis_language():
            patterns = [p for p in find_patterns(runs) if not is_mixed(p.kind, p.label)]
        groups = (frozenset(map(look, pattern.runs)) for pattern in patterns)
        return {key: group for group in groups for key in group}


def _clauses(reason: str) -> set[str]:
    return {
        clause for part in re.split(r"[；;。，,\n]|\.(?!\d)", reason) if (clause := part.strip())
    }
