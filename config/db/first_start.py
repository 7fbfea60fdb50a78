"""Bringing a data folder up to date. Safe to repeat, and to run from several processes."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils.translation import gettext as _

from config.accounts.roles import Role, assign_role
from config.db.dialects import alone_in_database, is_postgres
from config.lib.errors import Refusal
from config.lib.home import locked_private_file

FIRST_ADMINISTRATOR = "admin"


@contextmanager
def alone() -> Iterator[None]:
    """Other processes that start wait until the block ends."""
    with locked_private_file(settings.HOME / "start.lock"), alone_in_database():
        yield


def migrate() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if (
            is_postgres()
            and connection.connection.info.parameter_status("server_encoding") != "UTF8"
        ):
            raise Refusal(
                _("The database is not UTF-8. Make one with: createdb -E UTF8 -T template0")
            )
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def prepare() -> None:
    with alone():
        migrate()
        if not User.objects.exists():
            with transaction.atomic():
                assign_role(User.objects.create_user(FIRST_ADMINISTRATOR), Role.ADMINISTRATOR)
