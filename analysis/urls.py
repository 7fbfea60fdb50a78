from django.urls import path

from analysis import views

urlpatterns = [
    path("campaigns/<int:campaign_id>/analysis", views.poll, name="analysis"),
    path("campaigns/<int:campaign_id>/analysis/generate", views.generate, name="generate-analysis"),
    path("campaigns/<int:campaign_id>/analysis/stop", views.stop, name="stop-analysis"),
]
