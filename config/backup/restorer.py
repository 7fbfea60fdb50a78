"""Filling an unused database from an archive, all or nothing."""

import json
import zipfile
import zlib
from collections.abc import Callable
from graphlib import TopologicalSorter
from typing import IO

from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model
from django.utils.translation import gettext as _

from config.backup import archive
from config.backup.signals import restored
from config.db.dialects import insert_rows, refresh_statistics, set_last_id
from config.db.first_start import alone, migrate
from config.lib.errors import Refusal
from config.security import vault
from config.security.shared_secret import claim_secret


def restore_backup(file: IO[bytes], ask_passphrase: Callable[[], str]) -> archive.Manifest:
    """`ask_passphrase` is called if keys are inside. An empty answer leaves them out."""
    try:
        with zipfile.ZipFile(file) as zipped, alone():
            manifest = _manifest(zipped)
            _require_unused()
            cipher = _cipher(manifest, ask_passphrase() if manifest.proof else "")
            try:
                _load(zipped, manifest, _tables_as_they_were(manifest), cipher)
            finally:
                migrate()
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, IntegrityError):
        raise Refusal(
            _("The file is damaged, or is no backup of Yanpan. Nothing was restored.")
        ) from None
    with transaction.atomic():
        if cipher:
            claim_secret()
        restored.send(None)
    refresh_statistics(*apps.get_models())
    return manifest


def _manifest(zipped: zipfile.ZipFile) -> archive.Manifest:
    given = json.loads(zipped.read(archive.MANIFEST))
    known = MigrationExecutor(connection).loader.graph.nodes
    if given["format"] > archive.FORMAT or any(tuple(m) not in known for m in given["migrations"]):
        raise Refusal(_("A newer Yanpan made this backup. Upgrade, then restore it."))
    return archive.Manifest.model_validate(given)


def _require_unused() -> None:
    if archive.holds_work():
        raise Refusal(
            _(
                "This database already holds data, and a restore never overwrites any. Set "
                "YANPAN_HOME to an empty folder, or YANPAN_DATABASE_URL to an empty database."
            )
        )


def _cipher(manifest: archive.Manifest, passphrase: str) -> Fernet | None:
    if not passphrase:
        return None
    cipher = archive.passphrase_cipher(passphrase, manifest.salt)
    try:
        cipher.decrypt(manifest.proof)
    except InvalidToken:
        raise Refusal(_("The passphrase is wrong. Nothing was restored.")) from None
    return cipher


def _tables_as_they_were(manifest: archive.Manifest) -> dict[str, type[Model]]:
    """Take the tables back to the archive's release. Its rows then migrate like any others."""
    executor = MigrationExecutor(connection)
    latest = dict(sorted(manifest.migrations))
    if set(executor.loader.graph.nodes) != set(manifest.migrations):
        executor.migrate([(app, latest.get(app)) for app in sorted(executor.loader.migrated_apps)])
    state = executor.loader.project_state(list(latest.items()))
    return {m._meta.db_table: m for m in state.apps.get_models(include_auto_created=True)}


@transaction.atomic
def _load(
    zipped: zipfile.ZipFile,
    manifest: archive.Manifest,
    models: dict[str, type[Model]],
    cipher: Fernet | None,
) -> None:
    def for_vault(sealed: str) -> str:
        if sealed in ("", archive.KEY_LEFT_OUT):
            return sealed
        return vault.resealed(sealed, old=cipher) if cipher else archive.KEY_LEFT_OUT

    with connection.cursor() as cursor:
        for name in models:
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
    for name in _parents_first(models):
        if (table := manifest.tables.get(name)) is None:
            continue
        if set(table.columns) != {field.column for field in models[name]._meta.concrete_fields}:
            raise ValueError(name)
        count = 0
        with zipped.open(archive.member(name)) as lines:
            for rows in map(json.loads, lines):
                for position in archive.sealed_positions(table.columns):
                    for row in rows:
                        row[position] = for_vault(row[position])
                insert_rows(models[name], table.columns, rows)
                count += len(rows)
        if count != table.rows:
            raise ValueError(name)
        if table.last_id:
            set_last_id(models[name], table.last_id)


def _parents_first(models: dict[str, type[Model]]) -> list[str]:
    """While a row waits for its parent, SQLite scans for it at each insert of a parent."""
    parents = {
        name: {
            f.related_model._meta.db_table for f in model._meta.concrete_fields if f.related_model
        }
        - {name}
        for name, model in models.items()
    }
    return list(TopologicalSorter(parents).static_order())
