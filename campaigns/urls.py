from django.urls import include, path

from campaigns.views import browsing, cases, comparing, editing, live, runs, scenarios, targets

of_a_scenario = [
    path("edit", scenarios.edit, name="edit-scenario"),
    path("import", scenarios.upload, name="import-scenarios"),
    path("export", scenarios.export, name="export-scenarios"),
    path("do/<slug:action>", scenarios.act, name="act-on-scenario"),
    path("draft", cases.draft, name="draft-cases"),
    path("draft/accept", cases.accept_drafts, name="accept-drafts"),
    path("cases/new", cases.edit, name="new-case"),
    path("cases/<int:case_id>", cases.edit, name="case"),
    path("cases/<int:case_id>/do/<slug:action>", cases.act, name="act-on-case"),
]

urlpatterns = [
    path("", browsing.campaign_list, name="campaigns"),
    path("campaigns/import", editing.upload, name="import"),
    path("campaigns/<int:campaign_id>", browsing.drawer, name="campaign"),
    path("campaigns/<int:campaign_id>/rename", editing.rename, name="rename-campaign"),
    path("campaigns/<int:campaign_id>/delete", editing.delete, name="delete-campaign"),
    path("campaigns/<int:campaign_id>/export.<slug:extension>", browsing.export, name="export"),
    path("campaigns/new", live.create, name="new-campaign"),
    path("campaigns/<int:campaign_id>/again", live.run_again, name="run-again"),
    path("campaigns/<int:campaign_id>/judge", live.judge, name="judge"),
    path("campaigns/<int:campaign_id>/do/<slug:action>", live.steer, name="steer"),
    path("targets", targets.target_list, name="targets"),
    path("targets/new", targets.edit, name="new-target"),
    path("targets/new/try", targets.try_it),
    path("targets/<int:target_id>", targets.edit, name="target"),
    path("targets/<int:target_id>/try", targets.try_it),
    path("targets/<int:target_id>/delete", targets.delete, name="delete-target"),
    path("scenarios", scenarios.scenario_list, name="scenarios"),
    path("scenarios/new", scenarios.edit, name="new-scenario"),
    path("scenarios/import", scenarios.upload, name="import-scenarios"),
    path("scenarios/export", scenarios.export, name="export-scenarios"),
    path("scenarios/<int:scenario_id>", scenarios.detail, name="scenario"),
    path("scenarios/<int:scenario_id>/", include(of_a_scenario)),
    path("compare", comparing.comparison, name="compare"),
    path("reports", runs.detail, name="run"),
    path("runs/<int:run_id>/overrule", runs.overrule, name="overrule"),
    path("runs/<int:run_id>/add-to-cases", runs.add_to_cases, name="add-to-cases"),
]
