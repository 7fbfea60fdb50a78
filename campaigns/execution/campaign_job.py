"""A worker's stint on a live campaign: play what is due, save it, then sleep, pause or end."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice, takewhile
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from campaigns.execution.run_pool import LONGEST_WAIT_SECONDS, RunPool
from campaigns.execution.schedule import Schedule
from campaigns.jobs import PLAY, PLAY_AT_TERMINAL
from campaigns.models import Campaign, CampaignStatus, Playback
from campaigns.models.campaign import UNDER_WAY
from campaigns.reporting.report_cache import mark_out_of_date, report_at_hand
from campaigns.runs.records import RunRecord
from campaigns.runs.storage import RunWriter
from campaigns.signals import campaign_finished
from campaigns.specs.target import TargetSpec
from campaigns.targets.connection import Connection
from config.jobs.lease import Lease
from config.lib.errors import Refusal

SAVE_SECONDS = 0.05
# How often a stint with nothing to save still notes that it is there.
ATTEND_SECONDS = 0.5
# Waking early leaves time to get ready for the slot.
WAKE_EARLY_SECONDS = 1.5
BATCH = 5000


class Stint:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._playback = Playback.objects.select_related("campaign").get(pk=lease.subject_id)
        self._campaign = self._playback.campaign
        self._job = PLAY if lease.job.kind == PLAY.name else PLAY_AT_TERMINAL
        self._schedule = Schedule(self._playback)
        self._writer = RunWriter(self._campaign)
        later = self._campaign.runs.filter(number__gt=self._playback.settled_until)
        self._stored_ahead = set(later.values_list("number", flat=True))

    def work(self) -> None:
        if self._is_wanted():
            try:
                self._catch_up()
                self._play()
            except Refusal as refusal:
                self.fail(str(refusal))
                return
        self._hand_over()

    def fail(self, cause: str) -> None:
        self._playback.error = cause
        self._cancel(self._remaining(), _("The campaign failed before this run."))
        self._end(CampaignStatus.FAILED)

    def _is_wanted(self) -> bool:
        wanted = Playback.objects.filter(
            pk=self._playback.pk,
            cancel_requested=False,
            campaign__hidden=False,
            campaign__status__in=UNDER_WAY,
        )
        return wanted.exists()

    def _remaining(self) -> Iterator[int]:
        stored = frozenset(self._stored_ahead)  # A copy, since the pool's thread reads it.
        numbers = range(self._playback.settled_until + 1, self._schedule.total + 1)
        return (number for number in numbers if number not in stored)

    def _next_due(self) -> float | None:
        number = next(self._remaining(), None)
        return self._schedule.due(number) if number else None

    def _catch_up(self) -> None:
        """After downtime or a pause, the production line has a gap and the debug line goes on."""
        now, due = time.time(), self._next_due()
        if missed := self._schedule.missed(now):
            pending = (
                n for n in takewhile(lambda n: n < missed.stop, self._remaining()) if n in missed
            )
            self._cancel(
                pending, _("Its slot passed while Yanpan was down or the campaign was paused.")
            )
        elif due and due < now and not self._schedule.pace.is_production:
            self._playback.real_start += timedelta(seconds=now - due)

    def _play(self) -> None:
        due = self._next_due()
        if due is None or due - time.time() > LONGEST_WAIT_SECONDS:
            return
        connections = {
            row.variant: Connection(
                TargetSpec.parse(row.spec), row.sealed_key, self._schedule.functions
            )
            for row in self._playback.targets.all()
        }
        with self._lease.write():
            planned = Campaign.objects.filter(pk=self._campaign.pk, status=CampaignStatus.PLANNED)
            planned.update(status=CampaignStatus.RUNNING)

        pool = RunPool(self._schedule, self._remaining(), connections)
        try:
            while not pool.ended.wait(SAVE_SECONDS) and self._is_wanted():
                self._save_from(pool)
        finally:
            pool.stop()
        self._save_from(pool)
        if pool.error:
            raise pool.error

    def _save_from(self, pool: RunPool) -> None:
        began = time.monotonic()
        batch = [pool.finished.popleft() for _run in range(len(pool.finished))]
        self._playback.lag_s = pool.lag
        self._playback.worst_lag_s = max(self._playback.worst_lag_s, pool.worst_lag)
        if batch or (timezone.now() - self._playback.attended_at).total_seconds() > ATTEND_SECONDS:
            self._store(batch, attended_at=timezone.now())
        pool.saved_until = began

    def _cancel(self, numbers: Iterable[int], reason: str) -> None:
        schedule = self._schedule
        records = (
            (n, schedule.case_of(n).cancelled(reason, schedule.slot_time(n))) for n in numbers
        )
        while batch := list(islice(records, BATCH)):
            self._store(batch)

    def _store(self, batch: list[tuple[int, RunRecord]], **changes: Any) -> None:
        playback = self._playback
        self._stored_ahead.update(number for number, _record in batch)
        playback.stored_runs += len(batch)
        while playback.settled_until + 1 in self._stored_ahead:
            playback.settled_until += 1
            self._stored_ahead.remove(playback.settled_until)
        for name, value in changes.items():
            setattr(playback, name, value)
        progress = ["stored_runs", "settled_until", "real_start", "lag_s", "worst_lag_s"]
        with self._lease.write():
            self._writer.write(batch)
            playback.save(update_fields=[*progress, *changes])
            if batch:
                self._lease.note_progress()

    def _hand_over(self) -> None:
        self._playback.refresh_from_db(fields=["cancel_requested"])
        if (due := self._next_due()) is None:
            self._end(CampaignStatus.COMPLETED)
        elif self._playback.cancel_requested:
            self._cancel(self._remaining(), _("The campaign was cancelled."))
            self._end(CampaignStatus.CANCELLED)
        else:
            self._sleep_or_pause(due)

    def _sleep_or_pause(self, due: float) -> None:
        with self._lease.write():
            # Decided under the lock, so that a resume or a cancel at this moment is not lost.
            self._campaign.lock_at_revision()
            self._playback.refresh_from_db(fields=["cancel_requested"])
            if self._playback.cancel_requested:
                self._lease.release(blameless=True)
                self._job.submit(self._campaign.pk)
            elif self._is_wanted():
                self._store([], attended_at=timezone.now())
                self._lease.release(
                    after=timedelta(seconds=due - time.time() - WAKE_EARLY_SECONDS), blameless=True
                )
            else:
                self._job.cancel(self._campaign.pk)

    def _end(self, status: CampaignStatus) -> None:
        campaign = self._campaign
        with self._lease.finish():
            campaign.status = status
            campaign.save(update_fields=["status"])
            self._playback.save(update_fields=["error"])
            mark_out_of_date(campaign)
            campaign.refresh_from_db()
            campaign_finished.send(
                Campaign, campaign=campaign, wants_analysis=self._schedule.pace.wants_analysis
            )
        self._writer.finish()
        report_at_hand(campaign)
