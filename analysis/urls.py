from django.urls import path

from analysis import views

urlpatterns = [
    path("campaigns/<int:campaign_id>/analysis", views.poll, name="analysis"),
    path("campaigns/<int:campaign_id>/analysis/generate", views.generate, name="generate-analysis"),
    path("campaigns/<int:campaign_id>/analysis/stop", views.stop, name="stop-analysis"),
    path(
        "campaigns/<int:campaign_id>/problems/<slug:problem_id>", views.follow_up, name="follow-up"
    ),
    path(
        "campaigns/<int:campaign_id>/problems/<slug:problem_id>/retest", views.retest, name="retest"
    ),
]
