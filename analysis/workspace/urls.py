from django.urls import path

from analysis.workspace.views import artifacts, conversations, knowledge

_ONE = "workspace/<int:conversation_id>"

urlpatterns = [
    path("workspace", conversations.page, name="workspace"),
    path("workspace/ask", conversations.ask, name="ask"),
    path("workspace/follow-up/<int:campaign_id>", conversations.follow_up, name="ask-about"),
    path(_ONE, conversations.page, name="conversation"),
    path(f"{_ONE}/ask", conversations.ask, name="ask"),
    path(f"{_ONE}/change", conversations.change, name="change-conversation"),
    path(f"{_ONE}/events", conversations.stream, name="events"),
    path(f"{_ONE}/artifacts/<int:artifact_id>/run", artifacts.run_again, name="run-artifact"),
    path(f"{_ONE}/artifacts/<int:artifact_id>/chart", artifacts.chart, name="chart-artifact"),
    path(f"{_ONE}/artifacts/<int:artifact_id>/file", artifacts.export, name="export-artifact"),
    path("workspace/knowledge", knowledge.browse, name="knowledge"),
    path("workspace/knowledge/<path:entry_id>", knowledge.browse, name="entry"),
    path("workspace/status", knowledge.status, name="workspace-status"),
    path("workspace/status/example", knowledge.example, name="add-example"),
]
