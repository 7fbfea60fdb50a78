"""The change that stands out most in one series, and how surprising it is."""

from dataclasses import dataclass, replace

import numpy as np

from campaigns.reporting.shifts.noise import INDEPENDENT, Noise, loudest, measure_noise
from campaigns.reporting.shifts.series import Series
from campaigns.reporting.shifts.shapes import Candidates, Shape, candidates, two_step_fits

# The evidence needed when there is one series. It grows with the log of their number.
NEEDED_EVIDENCE = 4.5
# Where several stories fit, the simplest wins, which is a step.
HANDICAPS = {Shape.STEP: 0.0, Shape.EPISODE: 0.7, Shape.RAMP: 1.5}
# How much better a ramp must fit than a sudden change, and two steps than a ramp.
RAMP_LEAD, TWO_STEPS_LEAD = 2.5, 6.0
# Of two days that differ for an hour, either could be the odd one. A short fault is the likelier
# story, so a good episode counts for less, and so does a bad one that takes most of the time.
UNLIKELY_EPISODE_WEIGHT = 0.8
MOST_OF_THE_TIME = 0.7
# So many real changes can be told from noise at once.
CHANGES_SET_ASIDE = 4
# Enough changes would explain any noise away, so each one set aside raises the bar for the next.
DOUBT_A_CHANGE = 30


@dataclass(frozen=True)
class Change:
    shape: Shape
    first_bin: int
    last_bin: int
    # The log of the likelihood ratio against "no change", averaged over the candidates.
    evidence: float
    rises: bool


class Scan:
    def __init__(
        self,
        series: Series,
        *,
        rise_is_good: bool,
        cyclic: bool,
        is_part: bool,
        session_excess: float,
    ) -> None:
        """`session_excess` is the most that one session could add to a span's excess."""
        self._series, self._cyclic, self._is_part = series, cyclic, is_part
        self._kinds = {kind.shape: kind for kind in candidates(series)}
        if episodes := self._kinds.get(Shape.EPISODE):
            unlikely = (episodes.excess > 0) == rise_is_good
            if cyclic:
                unlikely |= episodes.end - episodes.start > MOST_OF_THE_TIME * len(series)
            weights = np.where(unlikely, UNLIKELY_EPISODE_WEIGHT, 1)
            self._kinds[Shape.EPISODE] = replace(episodes, fit=episodes.fit * weights)
        self.raw_noise = measure_noise(series, is_part=is_part)
        self.noise = self._noise_apart_from_changes(session_excess)

    def strongest(self, least_noise: Noise) -> Change | None:
        noise = loudest([self.noise, least_noise, Noise(self._series.burst_effect)])
        sudden = [kind for kind in self._kinds.values() if kind.shape is not Shape.RAMP]
        if not sudden:
            return None
        kind = max(sudden, key=lambda kind: _evidence(kind, noise))
        evidence = _evidence(kind, noise)
        if evidence > 0 and self._is_gradual(kind, noise):
            kind = self._kinds[Shape.RAMP]
        best, bins = kind.likeliest(noise), self._series.bins
        first_bin, last_bin = int(bins[kind.start[best]]), int(bins[kind.end[best] - 1])
        return Change(kind.shape, first_bin, last_bin, evidence, bool(kind.excess[best] > 0))

    def _is_gradual(self, rival: Candidates, noise: Noise) -> bool:
        """Whether a ramp fits clearly better than the rival, and about as well as any two steps."""
        if not {Shape.RAMP, Shape.STEP} <= self._kinds.keys():
            return False
        ramps = self._kinds[Shape.RAMP]
        fits = ramps.normal_fit()
        # The ramp from end to end was not chosen to suit the data, so it needs no lead.
        leads = np.where(ramps.end - ramps.start == len(self._series), 0, RAMP_LEAD)
        if (fits - leads * noise.factor).max() <= rival.normal_fit().max():
            return False
        pairs = two_step_fits(self._series, self._kinds[Shape.STEP])
        return len(pairs) > 0 and bool(pairs.max() - fits.max() <= TWO_STEPS_LEAD * noise.factor)

    def _noise_apart_from_changes(self, session_excess: float) -> Noise:
        """Real changes would pass for noise, and hide themselves and each other.

        So the strongest are taken out in turn. If one stands out from the noise that is then
        left, that noise is the true one.
        """
        series, needed = self._series, NEEDED_EVIDENCE
        believed = noise = self.raw_noise
        for turn in range(CHANGES_SET_ASIDE):
            if noise == INDEPENDENT:
                break
            kinds = candidates(series) if turn else self._kinds.values()
            beyond_a_session = [kind for kind in kinds if kind.best_excess() > session_excess]
            if not beyond_a_session:
                break
            # Under a cycle an episode is mirrored on the other days, which swells the noise.
            assumed = INDEPENDENT if self._cyclic else Noise(noise.factor)
            kind = max(beyond_a_session, key=lambda kind: _evidence(kind, assumed))
            if _evidence(kind, INDEPENDENT) < needed:
                break
            series = series.without(kind.outline(series))
            noise = measure_noise(series, is_part=self._is_part)
            if _evidence(kind, noise) > needed:
                believed = noise
            needed += DOUBT_A_CHANGE
        return believed


def _evidence(kind: Candidates, noise: Noise) -> float:
    return kind.evidence(noise) - HANDICAPS[kind.shape]
