"""The job: from a row that says "generating" to a stored report or a stored failure."""

import logging
import time
from dataclasses import asdict

from django.utils import timezone

from analysis.builtin import analyst
from analysis.models import AnalysisStatus, CampaignAnalysis
from analysis.problems.attachment import Claim, attach_findings, match
from analysis.stages.facts import Facts
from analysis.stages.outcome import (
    CRASHED,
    INTERNAL,
    INTERRUPTED,
    MODEL_GONE,
    AnalysisFailure,
    Outcome,
)
from analysis.stages.plan import Plan
from analysis.stages.verification import Draft
from config.db.outages import is_outage
from config.jobs.lease import Lease, LeaseLost
from config.lib.language import in_analysis_language
from modelconfigs.gateway.usage import Usage
from modelconfigs.models import ModelConfig

logger = logging.getLogger(__name__)


def generate(lease: Lease) -> None:
    attempt = _Attempt(lease)
    try:
        facts = Facts.of(attempt.campaign)
        attempt.succeed(facts, attempt.run(facts))
    except AnalysisFailure as failure:
        attempt.fail(failure)
    except KeyboardInterrupt:
        # Ctrl-C in the command. Left as it is, the next server would go on spending.
        attempt.fail(AnalysisFailure(INTERRUPTED))
        raise
    except Exception as error:
        if isinstance(error, LeaseLost) or is_outage(error):
            raise  # No longer ours, or worth another attempt.
        logger.exception("Analysis %s broke", lease.subject_id)
        attempt.fail(AnalysisFailure(INTERNAL))


def give_up(lease: Lease) -> None:
    _Attempt(lease).fail(AnalysisFailure(CRASHED, lease.job.outage))


class _Attempt:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._row = CampaignAnalysis.objects.select_related("campaign").get(pk=lease.subject_id)
        self.campaign = self._row.campaign
        self._config = ModelConfig.objects.analysts().filter(pk=self._row.model["id"]).first()
        spent = self._row.spent
        self.usage = Usage(**{key: spent.get(key, 0) for key in asdict(Usage())})
        self._started = time.monotonic() - spent.get("duration_s", 0)

    def run(self, facts: Facts) -> Outcome:
        if self._config is None:
            raise AnalysisFailure(MODEL_GONE, self._row.model["name"])
        self._row.model = self._config.snapshot()
        with in_analysis_language():
            if self._config.is_builtin:
                return analyst.analyse(facts)
            from analysis.stages import calls  # The SDK is slow to import.

            return calls.analyse(Plan(facts, self._config), ledger=self)

    def recall(self, fingerprints: list[str]) -> dict[str, Draft]:
        stored = {paid.fingerprint: paid.draft for paid in self._row.paid_answers.all()}
        drafts = {mark: Draft(**stored[mark]) for mark in fingerprints if mark in stored}
        with self._lease.write():
            self._row.scenarios_done = len(drafts)
            self._save()
        return drafts

    def keep(self, fingerprint: str, draft: Draft) -> None:
        with self._lease.write():
            self._row.paid_answers.create(fingerprint=fingerprint, draft=asdict(draft))
            self._row.scenarios_done += 1
            self._save()

    def raise_if_stopped(self) -> None:
        self._lease.raise_if_lost()

    def succeed(self, facts: Facts, outcome: Outcome) -> None:
        claims = [
            Claim.of(found, self.campaign, facts.mixed_patterns) for found in outcome.problems
        ]
        match(self.campaign, claims)
        with self._lease.finish():
            self._row.paid_answers.all().delete()
            self._row.status = AnalysisStatus.COMPLETED
            self._row.scenarios_done = self._row.scenarios_total
            self._save(
                result=outcome.result(attach_findings(self.campaign, claims)),
                result_notes=outcome.notes() | {"dismissed": [p.id for p in facts.dismissed]},
                result_model=self._row.model,
                result_usage=self._spent(),
                result_revision=self._row.campaign.edition,
                result_at=timezone.now(),
            )

    def fail(self, failure: AnalysisFailure) -> None:
        with self._lease.finish():
            self._row.status = AnalysisStatus.FAILED
            self._save(failure=asdict(failure))

    def _save(self, **changes: object) -> None:
        CampaignAnalysis.objects.filter(pk=self._row.pk).update(
            status=self._row.status,
            model=self._row.model,
            scenarios_done=self._row.scenarios_done,
            spent=self._spent(),
            updated_at=timezone.now(),
            **changes,
        )

    def _spent(self) -> dict[str, object]:
        cost = self._config.cost(self.usage) if self._config else None
        return {
            **asdict(self.usage),
            "cost": cost,
            "currency": self._config.currency if self._config and cost is not None else None,
            "duration_s": round(time.monotonic() - self._started, 3),
        }
