from django.urls import path

from campaigns.views import browsing, editing

urlpatterns = [
    path("", browsing.campaign_list, name="campaigns"),
    path("campaigns/import", editing.upload, name="import"),
    path("campaigns/<int:campaign_id>", browsing.drawer, name="campaign"),
    path("campaigns/<int:campaign_id>/rename", editing.rename, name="rename-campaign"),
    path("campaigns/<int:campaign_id>/delete", editing.delete, name="delete-campaign"),
    path("campaigns/<int:campaign_id>/export.<slug:extension>", browsing.export, name="export"),
    path("reports", browsing.run_detail, name="run"),
]
