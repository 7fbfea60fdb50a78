"""Holding new conversations while a target is busy, so that instant errors cannot drain the queue.

Nothing is retried here: an attempt that failed stays an error.
"""

import asyncio
import time

from campaigns.targets.protocol import Busy

# One such error may be about one request. This many in a row are about the target.
ERRORS_IN_A_ROW = 3
FIRST_HOLD_SECONDS, LONGEST_HOLD_SECONDS = 0.25, 8
# After this long with no answer it is an outage, and the remaining runs record it without delay.
PATIENCE_SECONDS = {"never_answered": 10, "down": 20, "rate_limit": 70}
LONGEST_RETRY_AFTER = 300
# After a hold, conversations start one by one and ever faster, and not all into the same limit.
FIRST_GAP_SECONDS, GAP_FACTOR, LEAST_GAP_SECONDS = 0.1, 0.85, 0.002


class Backoff:
    def __init__(self) -> None:
        self._has_answered = False
        self._errors = self._holds = 0
        # By the monotonic clock.
        self._held_until = self._next_start = self._gives_up_at = 0.0
        self._gap = 0.0

    def note_answer(self) -> None:
        self._has_answered, self._errors, self._holds = True, 0, 0

    def note_busy(self, busy: Busy) -> None:
        now, asked = time.monotonic(), min(busy.retry_after, LONGEST_RETRY_AFTER)
        self._errors += 1
        if now < self._held_until:  # It was on its way before the hold.
            self._held_until = max(self._held_until, min(now + asked, self._gives_up_at))
            return
        if not asked and self._errors < ERRORS_IN_A_ROW and not (busy.is_rate_limit or self._holds):
            return
        if not self._holds:
            kind = "rate_limit" if busy.is_rate_limit else "down"
            patience = PATIENCE_SECONDS[kind if self._has_answered else "never_answered"]
            self._gives_up_at = now + max(patience, asked + LONGEST_HOLD_SECONDS * bool(asked))
        if now < self._gives_up_at:
            backoff = min(FIRST_HOLD_SECONDS * 2 ** min(self._holds, 10), LONGEST_HOLD_SECONDS)
            self._held_until = min(now + (asked or backoff), self._gives_up_at)
            self._holds, self._gap = self._holds + 1, FIRST_GAP_SECONDS

    async def wait(self, most: float) -> float:
        """Until the next conversation may start, or for `most` seconds. Returns how long it was."""
        if not self._gap:
            return 0
        began = time.monotonic()
        while (left := min(self._ready_at(), began + most) - time.monotonic()) > 0:
            await asyncio.sleep(left)
        self._next_start = time.monotonic() + self._gap
        self._gap = self._gap * GAP_FACTOR if self._gap > LEAST_GAP_SECONDS else 0
        return time.monotonic() - began

    def _ready_at(self) -> float:
        return max(self._held_until, self._next_start)
