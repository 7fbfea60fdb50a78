"""Uploading a result file, correcting how it is read, and watching it import."""

import re

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from campaigns.forms.editing import ImportForm
from campaigns.importing import uploads
from campaigns.importing.flat.columns import LABELS
from campaigns.importing.reading import ImportOptions
from campaigns.models import Upload
from campaigns.vocabulary import RunStatus
from config.accounts.roles import Role, requires
from config.errors import Refusal
from config.http import bound_form, fragment_target
from config.text import storable

# A file up to this size is imported before the page answers, which is quicker than polling.
AT_ONCE_BYTES = 5 * 1024**2
# In a menu, this says that the file has no such column. An empty value leaves it to us.
NO_COLUMN = "\t"


@requires(Role.ENGINEER)
def upload(request: HttpRequest) -> HttpResponse:
    form = bound_form(ImportForm, request)
    if not form.is_valid():
        return render(request, "campaigns/import.html", {"form": form})
    file = form.cleaned_data.pop("file")
    received = uploads.receive(file.file, filename=file.name, **form.cleaned_data)
    found = uploads.preview(received, ImportOptions())
    if found.error or found.reading.choices or received.earlier_campaign():
        return redirect(received)
    return _start(received, ImportOptions())


@requires(Role.ENGINEER)
def review(request: HttpRequest, upload_id: int) -> HttpResponse:
    received = get_object_or_404(Upload, pk=upload_id)
    polling = fragment_target(request) == "progress"
    if received.state == Upload.State.IMPORTING:
        return render(
            request,
            f"campaigns/importing.html{'#progress' if polling else ''}",
            {"upload": received},
        )
    if polling:
        return HttpResponseClientRefresh()
    if received.state == Upload.State.DONE:
        return redirect(received.campaign or "campaigns")

    given = request.POST if request.method == "POST" else request.GET
    try:
        options, fault = _options(given) if given else ImportOptions.parse(received.options), ""
    except Refusal as refusal:
        options, fault = ImportOptions(), str(refusal)
    if request.method == "POST" and not fault:
        return _start(received, options)
    found = uploads.preview(received, options)
    reading = found.reading
    context = {
        "upload": received,
        "found": found,
        "error": fault or found.error or ("" if given else received.error),
        "options": options,
        "counts": [(status, label, found.statuses[status]) for status, label in RunStatus.choices],
        "scenarios": found.scenarios.most_common(12),
        "no_column": NO_COLUMN,
        "menus": [
            {
                "field": field,
                "label": label,
                "choices": reading.choices[field],
                "read_as": reading.mapping.get(field),
                "chosen": options.mapping.get(field),
            }
            for field, label in LABELS.items()
            if field in reading.choices
        ],
    }
    return render(
        request,
        f"campaigns/review_upload.html{'#review' if fragment_target(request) else ''}",
        context,
    )


def _options(given: QueryDict) -> ImportOptions:
    typed = {key: value for key, value in storable(given.dict()).items() if value}
    mapping = {
        field: typed[f"map-{field}"].strip(NO_COLUMN) for field in LABELS if f"map-{field}" in typed
    }
    passing = [
        value.strip() for value in re.split("[,，]", typed.get("pass_values", "")) if value.strip()
    ]
    plain = {
        key: typed.get(key) for key in ("pass_threshold", "date_order", "decimal", "latency_unit")
    }
    return ImportOptions.parse(
        {**plain, "mapping": mapping or None, "pass_values": passing or None}
    )


def _start(received: Upload, options: ImportOptions) -> HttpResponse:
    uploads.start(received, options)
    if received.size <= AT_ONCE_BYTES:
        uploads.IMPORT.run_once(received.pk)
    received.refresh_from_db()
    return redirect(received.campaign or received)
