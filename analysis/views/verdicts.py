"""Giving verdicts by way of a problem: overruling its runs, or judging every run for it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.models import Diagnosis, Fault
from analysis.problems.blame import ADVICE, MOST_AT_ONCE, failed_runs_of, overrule_runs
from analysis.problems.rubrics import judge_for_problem, usual_rubric
from analysis.views.problems import problem_or_404
from campaigns.forms.live import JudgeForm
from campaigns.models import Campaign
from campaigns.scoring.judge_request import count_added_calls
from campaigns.vocabulary import RunStatus
from config.accounts.roles import Role, requires
from config.lib.errors import Refusal
from config.lib.text import storable


@requires(Role.ENGINEER)
def overrule(request: HttpRequest, campaign_id: int, problem_id: str) -> HttpResponse:
    campaign, given = get_object_or_404(Campaign, pk=campaign_id), storable(request.POST.dict())
    problem, error = problem_or_404(campaign.agent_id, problem_id, campaign), None
    ticked = request.POST.getlist("run")
    if request.method == "POST":
        try:
            verdict = {key: given.get(key, "") for key in ("status", "note")}
            by = request.user.get_username()
            overrule_runs(problem, campaign, run_ids=ticked, by=by, **verdict)
            return redirect(campaign)
        except Refusal as refusal:
            error = refusal
    every = failed_runs_of(problem, campaign)
    runs = list(every[:MOST_AT_ONCE])
    read = {found.run_id: found for found in Diagnosis.objects.filter(run__in=runs)}
    if not error:  # Nobody has read the others, so a person must choose them.
        ticked = [str(pk) for pk, found in read.items() if found.fault in ADVICE]
    usual = RunStatus.PASSED if problem.fault == Fault.JUDGE else RunStatus.UNSCORED
    context = {
        "campaign": campaign,
        "problem": problem,
        "advice": ADVICE.get(problem.fault),
        "rows": [(run, read.get(run.pk), str(run.pk) in ticked) for run in runs],
        "more": every.count() - len(runs),
        "statuses": [RunStatus.UNSCORED, RunStatus.PASSED],
        "status": given.get("status", usual.value),
        "note": given.get("note", problem.title),
        "error": error,
    }
    return render(request, "analysis/overrule.html", context)


@requires(Role.ENGINEER)
def judge(request: HttpRequest, campaign_id: int, problem_id: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=campaign_id)
    problem = problem_or_404(campaign.agent_id, problem_id, campaign)
    rubric = usual_rubric(problem, campaign)
    posted = storable(request.POST.dict()) if request.method == "POST" else None
    form = JudgeForm(posted, initial={"rubric": rubric}, campaign=campaign, takes_rubric=True)
    form.fields["rubric"].required = True
    if form.is_valid():
        try:
            data = form.cleaned_data
            judge_for_problem(problem, campaign, rubric=data["rubric"], model_name=data["model"])
            return redirect(campaign)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    calls = count_added_calls(campaign, rubric)
    context = {"campaign": campaign, "form": form, "own_calls": calls, "all_calls": calls}
    return render(request, "campaigns/live/judge.html", context | {"subject": problem.title})
