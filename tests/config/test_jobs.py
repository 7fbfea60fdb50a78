import threading

import huey
import pytest
from django.utils import timezone

from analysis.control import start_analysis
from analysis.jobs import ANALYSIS
from analysis.models import CampaignAnalysis
from campaigns.jobs import REMOVAL
from campaigns.models import Campaign, Run
from config.jobs.dispatch import KINDS, MAX_ATTEMPTS, JobKind, job_task
from config.jobs.lease import Lease, LeaseLost
from config.models import Job
from tests.support.factories import imported, run
from tests.support.loopback import wait_until

pytestmark = pytest.mark.usefixtures("database")


def let_leases_run_out():
    Job.objects.update(free_at=timezone.now())


def test_a_held_job_cannot_be_claimed():
    REMOVAL.hold(1)
    assert Lease.claim("removal", 1) is None


def test_a_holder_that_wakes_too_late_can_write_nothing():
    campaign, sleeper = imported([run()]), REMOVAL.hold(1)
    let_leases_run_out()
    successor = Lease.claim("removal", 1)
    with pytest.raises(LeaseLost), sleeper.finish():
        Campaign.objects.update(name="overwritten")
    sleeper.release()
    assert Campaign.objects.get().name == campaign.name
    assert Job.objects.get().holder == successor.job.holder


def test_a_job_that_keeps_dying_ends_as_a_failure(model, server):
    campaign = imported([run()])
    start_analysis(campaign)
    for _ in range(MAX_ATTEMPTS):
        assert Lease.claim("analysis", campaign.pk)
        let_leases_run_out()
    ANALYSIS.run_to_end(campaign.pk)
    assert CampaignAnalysis.objects.get().failure["kind"] == "crashed"
    assert server.requests == []


def test_the_sweep_clears_an_import_whose_process_died(request):
    campaign = imported([run()])
    Campaign.objects.update(hidden=True)
    REMOVAL.hold(campaign.pk)
    let_leases_run_out()
    request.getfixturevalue("workers")
    wait_until(lambda: not Campaign.with_hidden.exists())
    assert not Run.objects.exists()


def test_a_kind_at_its_limit_holds_up_no_other_and_its_rest_come_later(request, monkeypatch):
    started, go_on = [], threading.Event()

    def work(lease):
        started.append(threading.current_thread().name)
        go_on.wait(30)
        with lease.finish():
            pass

    slow = JobKind("slow", threads=2)
    monkeypatch.setitem(KINDS, "slow", slow)
    slow.connect(work=work, give_up=work)
    request.getfixturevalue("workers")
    # More than all the threads of the process.
    for subject in range(sum(kind.threads for kind in KINDS.values()) + 5):
        slow.submit(subject)
    REMOVAL.submit(1)
    wait_until(lambda: not REMOVAL.row(1).exists() and len(started) >= 2)
    assert [name.partition("-")[0] for name in started] == ["Worker", "Worker"]  # huey's own.

    Job.objects.filter(holder="", subject_id__gt=5).delete()
    go_on.set()
    wait_until(lambda: not Job.objects.exists())


def test_messages_that_the_first_release_left_are_never_read(request, caplog):
    new = job_task().huey
    old = huey.Huey("jobs", storage_class=new.storage_class, **new.storage_kwargs)
    old.task(name="wake_up")(print)("removal", 1, "", 0)
    Job.objects.create(kind="removal", subject_id=1)
    request.getfixturevalue("workers")
    wait_until(lambda: not Job.objects.exists())
    assert (old.pending_count(), caplog.text) == (1, "")
    old.flush()
    old.storage.close()
