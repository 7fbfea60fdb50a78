from django.contrib.admin.models import ADDITION, LogEntry
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from analysis.workspace.models import RunnerSession
from tests.support.factories import KEY, ModelConfigFactory, UserFactory

BEFORE = ("workspace", "0003_forms_and_deleted_campaigns")


def test_a_runner_keeps_what_was_stored_under_its_former_name(database):
    user, model = UserFactory(), ModelConfigFactory()
    call_command("migrate", *BEFORE, verbosity=0, skip_checks=True)
    try:
        old = MigrationLoader(connection).project_state(BEFORE).apps.get_app_config("workspace")
        agents, conversations, sessions = (
            old.get_model(name).objects for name in ("Agent", "Conversation", "AgentSession")
        )
        stored = agents.create(name="qwen", kind="acp", command=["qwen"], model_id=model.pk)
        conversation = conversations.create(owner_id=user.pk)
        sessions.create(agent=stored, conversation=conversation, key="k", last_turn=1)
        user.user_permissions.add(
            Permission.objects.get(content_type__app_label="workspace", codename="change_agent")
        )
        kind = ContentType.objects.get(app_label="workspace", model="agent")
        LogEntry.objects.create(
            user=user, content_type=kind, object_id=stored.pk, action_flag=ADDITION
        )
    finally:
        call_command("migrate", verbosity=0, skip_checks=True)

    runner = RunnerSession.objects.get(key="k").runner
    assert (runner.name, runner.command, runner.model.key()) == ("qwen", ["qwen"], KEY)
    assert LogEntry.objects.get().get_edited_object() == runner
    assert user.user_permissions.get().codename == "change_runnerconfig"
