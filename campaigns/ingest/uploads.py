"""A file between its upload and its import. It waits in the database, where any worker finds it."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO

from django.db import transaction
from django.utils import timezone, translation

from campaigns.ingest.advice import advice_of
from campaigns.ingest.importer import digest_of, import_file
from campaigns.ingest.options import ImportOptions
from campaigns.jobs import IMPORT
from campaigns.models import Campaign, Upload
from campaigns.specs.campaign import AgentAndRelease
from config.jobs.lease import Lease
from config.lib.errors import Refusal
from config.lib.text import storable
from modelconfigs.models import ModelConfig

PIECE_BYTES = 4 * 1024**2
KEPT_FOR = timedelta(days=1)


def receive(
    file: IO[bytes],
    *,
    filename: str,
    name: str,
    agent: str = "",
    release: str = "",
    analysis_model: ModelConfig | None,
) -> Upload:
    tested = AgentAndRelease.parse({"agent": agent, "release": release})
    with transaction.atomic():
        upload = Upload.objects.create(
            filename=storable(filename),
            name=storable(name),
            agent=tested.agent,
            release=tested.release,
            analysis_model=analysis_model,
            size=file.seek(0, io.SEEK_END),
            digest=digest_of(file),
            language=translation.get_language() or "",
        )
        IMPORT.submit(upload.pk)  # Which, until the import is started, only waits to clear it away.
    file.seek(0)
    while piece := file.read(PIECE_BYTES):
        upload.pieces.create(content=piece)
    return upload


@contextmanager
def opened(upload: Upload) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        for piece in upload.pieces.order_by("pk").values_list("pk", flat=True):
            file.write(upload.pieces.get(pk=piece).content)
        yield file


@transaction.atomic
def start(upload: Upload, options: ImportOptions) -> None:
    """A second click starts nothing."""
    waiting = Upload.objects.filter(
        pk=upload.pk, state__in=[Upload.State.WAITING, Upload.State.FAILED]
    )
    if waiting.update(
        state=Upload.State.IMPORTING, options=options.as_data(), error="", runs=0, read_bytes=0
    ):
        IMPORT.cancel(upload.pk)
        IMPORT.submit(upload.pk)


def import_upload(lease: Lease) -> None:
    rows = Upload.objects.filter(pk=lease.subject_id)
    upload = rows.get()
    if upload.state == Upload.State.IMPORTING:
        try:
            with translation.override(upload.language):
                _import(upload, lease)
        except Refusal as refusal:
            with lease.write():
                rows.update(state=Upload.State.FAILED, error=advice_of(refusal).text)
        upload.refresh_from_db()
    if upload.state == Upload.State.DONE:
        _discard_pieces(upload)
    if (left := upload.created_at + KEPT_FOR - timezone.now()) > timedelta(0):
        lease.release(after=left, blameless=True)
    else:
        _discard_pieces(upload)
        with lease.finish():
            rows.delete()


def _import(upload: Upload, lease: Lease) -> None:
    def note(**changes: object) -> None:
        with lease.write():
            Upload.objects.filter(pk=upload.pk).update(**changes)

    def done(campaign: Campaign) -> None:
        note(state=Upload.State.DONE, campaign=campaign)

    with opened(upload) as file:
        import_file(
            file,
            filename=upload.filename,
            name=upload.name,
            agent=upload.agent,
            release=upload.release,
            analysis_model=upload.analysis_model,
            options=ImportOptions.parse(upload.options),
            on_progress=lambda runs: note(runs=runs, read_bytes=file.tell()),
            on_done=done,
        )


def _discard_pieces(upload: Upload) -> None:
    for piece in upload.pieces.values_list("pk", flat=True):
        upload.pieces.filter(pk=piece).delete()


def give_up_import(lease: Lease) -> None:
    with lease.write():
        importing = Upload.objects.filter(pk=lease.subject_id, state=Upload.State.IMPORTING)
        importing.update(
            state=Upload.State.FAILED,
            error=lease.why_given_up(),
        )
    import_upload(lease)
