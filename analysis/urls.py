from django.urls import path

from analysis.views import analyses

urlpatterns = [
    path("campaigns/<int:campaign_id>/analysis", analyses.poll, name="analysis"),
    path(
        "campaigns/<int:campaign_id>/analysis/generate", analyses.generate, name="generate-analysis"
    ),
    path("campaigns/<int:campaign_id>/analysis/stop", analyses.stop, name="stop-analysis"),
    path(
        "campaigns/<int:campaign_id>/problems/<slug:problem_id>",
        analyses.follow_up,
        name="follow-up",
    ),
    path(
        "campaigns/<int:campaign_id>/problems/<slug:problem_id>/retest",
        analyses.retest,
        name="retest",
    ),
]
