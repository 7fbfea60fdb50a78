"""Bringing a data folder up to date. Safe to repeat, and to run from several processes."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from config.accounts.roles import Role, assign_role
from config.database import alone_in_database
from config.home import locked_private_file

FIRST_ADMINISTRATOR = "admin"


def prepare() -> None:
    with locked_private_file(settings.HOME / "start.lock"), alone_in_database():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if not User.objects.exists():
            with transaction.atomic():
                assign_role(User.objects.create_user(FIRST_ADMINISTRATOR), Role.ADMINISTRATOR)
