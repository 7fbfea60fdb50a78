"""The one check of the figures in a model's prose, for the analysis and for the workspace."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import combinations

from analysis.figures import cues
from analysis.figures.known import NAMED_ONLY, Figure, KnownFigures
from analysis.figures.mentions import Kind, Mention, blanked, mentions, plain, sentences
from analysis.figures.subjects import Subjects
from campaigns.text.quotes import comparable

_QUOTED = re.compile(r"「([^」]+)」|“([^”]+)”|\"([^\"]+)\"")
_OF_MANY = re.compile(r"[%％率]|百分|运行|percent|\b(?:rate|runs|conversations)\b", re.I)
# Shorter than this, quotation marks hold a number and nothing of what it is.
_SHORTEST_QUOTE = 6


class FigureCheck:
    def __init__(self, known: KnownFigures, said: Iterable[str] = ()) -> None:
        """`said` is the text of the conversations, whose own numbers prose may repeat."""
        self._known, self._said = known, said

    def false_figures(
        self, text: str, about: Collection[str], *, is_advice: bool = False
    ) -> Iterator[tuple[str, list[str]]]:
        """Each sentence, with those of its figures that the data does not bear out.

        `about` are the subjects of the text. Advice may also propose numbers of its own.
        """
        previous: frozenset[str] = frozenset()
        for sentence in sentences(text):
            subjects = Subjects(plain(sentence), self._known, about, previous)
            yield sentence, list(self._false_in(subjects, is_advice))
            previous = subjects.named

    def true_of_one_run(self, text: str) -> str:
        """Without the sentences that give a figure of the campaign's. It may count its steps."""
        checked = self.false_figures(text, (), is_advice=True)
        return "".join(said for said, false in checked if not (false and _OF_MANY.search(said)))

    def _false_in(self, subjects: Subjects, is_advice: bool) -> Iterator[str]:
        sentence, since = self._without_quotes(subjects.without_names), 0
        found = mentions(sentence)
        for mention in found:
            if (claim := cues.claim_of(sentence, mention, since)) is None:
                continue
            is_proposal = is_advice and (not claim.is_firm or cues.is_aim(sentence, mention))
            siblings = [other for other in found if other.kind == mention.kind]
            figures = self._meant(mention, claim, sentence, subjects, siblings, since)
            if not (
                is_proposal
                or any(mention.agrees_with(figure.value) for figure in figures)
                or (not claim.is_firm and self._was_said(mention))
            ):
                yield sentence[mention.start : mention.end].strip()
            since = mention.end

    def _meant(
        self,
        mention: Mention,
        claim: cues.Claim,
        sentence: str,
        subjects: Subjects,
        siblings: list[Mention],
        since: int,
    ) -> list[Figure]:
        """The figures that it could be a statement of."""
        causes, side = subjects.causes(mention, since), cues.side_of(sentence, mention)
        present, has_change = subjects.all | causes, bool(cues.CHANGE.search(sentence))

        def fits(figure: Figure) -> bool:
            if figure.side and (side not in ("", figure.side) or not has_change):
                return mention.kind == Kind.TIME and not side
            if mention.is_bound and mention.kind == Kind.RATE and not figure.side:
                return figure.metric in ("interval", "") or (has_change and not claim.is_firm)
            return True

        def of(chosen: frozenset[str]) -> list[Figure]:
            return [
                figure
                for subject in chosen
                for figure in self._known.by_subject.get(subject, ())
                if figure.kind == mention.kind
                and figure.subjects <= present
                and _is_named(figure.metric, claim.metrics)
            ]

        if mention.kind == Kind.POINTS:
            return [*of(present), *self._gaps_between(present)]
        if claim.is_total or mention.kind == Kind.TIME:
            return list(filter(fits, of(present)))
        choices = subjects.choices(mention, siblings)
        # A problem has no pass rate, so one that follows its title is of the subject before it.
        titles = self._known.titles.keys()
        chosen = next((one for one in choices if of(one) or not one <= titles), choices[-1])
        # A figure that is said to be the whole campaign's is no problem's.
        is_whole = chosen is not choices[-1] and chosen <= self._known.wholes
        return list(filter(fits, of(chosen if is_whole else chosen | causes)))

    def _gaps_between(self, subjects: frozenset[str]) -> list[Figure]:
        figures = (f for subject in subjects for f in self._known.by_subject.get(subject, ()))
        rates = [f.value for f in figures if f.metric == "pass_rate" and not f.side]
        pairs = combinations((rate for rate in rates if isinstance(rate, int | float)), 2)
        return [Figure(Kind.POINTS, "difference", abs(a - b), subjects) for a, b in pairs]

    def _was_said(self, mention: Mention) -> bool:
        """Any small whole number is somewhere in a conversation, so none vouches for a count."""
        return mention.kind != Kind.COUNT and any(map(mention.repeats, self._said_mentions))

    def _without_quotes(self, sentence: str) -> str:
        for found in _QUOTED.finditer(sentence):
            quote = comparable(found[0][1:-1])
            if len(quote) >= _SHORTEST_QUOTE and quote in self._said_text:
                sentence = blanked(sentence, *found.span())
        return sentence

    @cached_property
    def _said_plainly(self) -> str:
        return plain("\n".join(dict.fromkeys(self._said)))

    @cached_property
    def _said_text(self) -> str:
        return comparable(self._said_plainly)

    @cached_property
    def _said_mentions(self) -> list[Mention]:
        return mentions(self._said_plainly)


def _is_named(metric: str, named: frozenset[str]) -> bool:
    if named:
        return not metric or metric in named
    return metric not in NAMED_ONLY and not metric.removeprefix("pass_").isdigit()
