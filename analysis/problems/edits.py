"""What people do to problems, and what becomes of them when a campaign is moved or deleted."""

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.models import Checkup, Problem, ProblemEvent, Review, Tracking
from analysis.problems.attachment import Claim, attach, match
from analysis.problems.tracking import forget_from
from campaigns.models import Agent, Campaign
from config.lib.errors import Refusal
from config.lib.text import one_line, printable, shorten

Kind = ProblemEvent.Kind
MAX_TITLE = 200


@transaction.atomic
def mark(problem: Problem, *, review: str, by: str, note: str = "") -> None:
    """Anything but a known mark clears it."""
    kinds = {Review.CONFIRMED.value: Kind.CONFIRMED, Review.MISTAKEN.value: Kind.DISMISSED}
    review, note = review if review in kinds else "", shorten(note.strip(), 2000)
    if (review, note) != (problem.review, problem.review_note):
        problem.review, problem.reviewed_by, problem.review_note = review, review and by, note
        problem.save(update_fields=["review", "reviewed_by", "review_note"])
        _note(problem, kinds.get(review, Kind.CLEARED), by, note)


@transaction.atomic
def rename(problem: Problem, *, title: str, by: str) -> None:
    if not (title := shorten(one_line(printable(title)), MAX_TITLE)):
        raise Refusal(_("A problem needs a title."))
    if title != problem.title:
        problem.events.create(kind=Kind.RENAMED, detail=problem.title, by=by)
        problem.title, problem.is_renamed = title, True
        problem.save(update_fields=["title", "is_renamed"])


@transaction.atomic
def merge(problem: Problem, *, into: Problem, by: str) -> None:
    if problem == into:
        raise Refusal(_("A problem cannot be merged with itself."))
    _note(into, Kind.MERGED, by, problem.title)
    for checkup in problem.checkups.all():
        kept = Checkup.objects.get_or_create(problem=into, campaign_id=checkup.campaign_id)[0]
        own = set(kept.occurrences.values_list("run_id", "position"))
        rows = checkup.occurrences.values_list("pk", "run_id", "position")
        moving = [pk for pk, run_id, position in rows if (run_id, position) not in own]
        for start in range(0, len(moving), 5000):
            checkup.occurrences.filter(pk__in=moving[start : start + 5000]).update(checkup=kept)
        kept.is_reported |= checkup.is_reported
        kept.finding_ids += checkup.finding_ids
        kept.save()
        checkup.delete()
    problem.retests.update(problem=into)
    problem.events.update(problem=into)
    problem.absorbed.update(merged_into=into)
    Problem.objects.filter(pk=problem.pk).update(merged_into=into)
    Problem.objects.filter(pk=into.pk).update(is_renamed=True)  # No one finding names it now.


@transaction.atomic
def set_run(problem: Problem, run_id: int, *, is_removed: bool, by: str) -> None:
    """Takes a run out of the problem, or puts it back."""
    checkup = problem.checkups.filter(occurrences__run=run_id).first()
    if checkup is None:
        raise Refusal(_("That run does not show this problem."))
    if checkup.occurrences.filter(run=run_id, is_removed=not is_removed).update(
        is_removed=is_removed
    ):
        _note(problem, Kind.RUN_REMOVED if is_removed else Kind.RUN_RESTORED, by, f"#{run_id}")


def _note(problem: Problem, kind: str, by: str, detail: str) -> None:
    first = problem.checkups.first()
    forget_from(problem.agent_id, 0 if kind == Kind.MERGED or not first else first.campaign_id)
    problem.events.create(kind=kind, detail=detail, by=by)


def release_campaign(campaign: Campaign, agent_id: int) -> None:
    """Before the agent loses it. What later campaigns show of its problems must stay."""
    for checkup in Checkup.objects.filter(campaign=campaign, is_reported=True):
        others = checkup.problem.checkups.filter(campaign__hidden=False).exclude(pk=checkup.pk)
        heir = others.filter(runs__gt=0, campaign__agent=agent_id).first()
        if heir and not heir.is_reported:
            is_typical = checkup.occurrences.filter(is_typical=True).exists()
            heir.occurrences.update(is_typical=is_typical)
            others.filter(pk=heir.pk).update(is_reported=True)
    forget_from(agent_id, campaign.pk)


def follow_campaign(campaign: Campaign, former: Agent) -> None:
    """Its findings go to the new agent's problems, and people's marks with them."""
    release_campaign(campaign, former.pk)
    Tracking.objects.filter(campaign=campaign).delete()
    here = Checkup.objects.filter(campaign=campaign).exclude(problem__agent=campaign.agent_id)
    moving = list(here.filter(is_reported=True).select_related("problem"))
    claims = [_claim_of(checkup) for checkup in moving]
    match(campaign, claims)
    for old, claim, new in zip(moving, claims, attach(campaign, claims), strict=True):
        new.finding_ids += old.finding_ids
        new.save()
        removed = old.occurrences.filter(is_removed=True).values("run")
        new.occurrences.filter(run__in=removed).update(is_removed=True)
        if claim.problem is None or not new.problem.review:
            marks = ("review", "reviewed_by", "review_note", "rubric")
            Problem.objects.filter(pk=new.problem_id).update(
                **{name: getattr(old.problem, name) for name in marks},
                is_renamed=old.problem.is_renamed or new.problem.is_renamed,
            )
        if not old.problem.checkups.filter(is_reported=True).exclude(pk=old.pk).exists():
            old.problem.events.update(problem=new.problem)
            old.problem.retests.update(problem=new.problem)
            old.problem.delete()
    here.delete()


def _claim_of(checkup: Checkup) -> Claim:
    problem, rows = (
        checkup.problem,
        checkup.occurrences.values_list("run", "position", "is_typical"),
    )
    failures = {(run_id, position): is_typical for run_id, position, is_typical in rows}
    observed = checkup.occurrences.filter(is_observed=True).values_list("run", flat=True)
    told = (problem.key, problem.title, problem.description, problem.severity)
    return Claim(*told, failures, fault=problem.fault, observed=frozenset(observed))
