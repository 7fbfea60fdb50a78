import contextlib

import pytest
from django.core.management import CommandError

from tests.support.factories import imported, support_runs


@pytest.fixture
def campaign(database):
    return imported(support_runs())


@pytest.fixture
def analyse(command, api):
    """Runs the analysis to its end, good or bad, and returns it as the API does."""

    def run(campaign, *options):
        with contextlib.suppress(CommandError):
            command("analyze_campaign", campaign.pk, *options)
        return api.get(f"/api/campaigns/{campaign.pk}/analysis").json()

    return run
