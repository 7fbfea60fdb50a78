"""Small helpers that the views of every app share."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict, StreamingHttpResponse
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

Form = TypeVar("Form", bound=BaseForm)


def bound_form(form_class: type[Form], request: HttpRequest, **kwargs: Any) -> Form:
    """Filled with what was posted, or blank on any other request."""
    if request.method == "POST":
        return form_class(data=request.POST, files=request.FILES, **kwargs)
    return form_class(**kwargs)


def fragment_target(request: HttpRequest) -> str | None:
    """The id of the element that htmx will swap, or None when a whole page is wanted."""
    htmx = HtmxDetails(request)
    return htmx.target if htmx and not htmx.history_restore_request else None


def query_of(request: HttpRequest, keys: Iterable[str]) -> QueryDict:
    """Those of the request's parameters that are not empty."""
    query = QueryDict(mutable=True)
    query.update({key: value for key in keys if (value := request.GET.get(key))})
    return query


def query_suffix(request: HttpRequest, keys: Iterable[str]) -> str:
    """Carries them into another URL."""
    query = query_of(request, keys).urlencode()
    return f"?{query}" if query else ""


def sending_page(request: HttpRequest) -> str:
    """The path of our page that sent a form. The form's own address may only take a POST."""
    referrer = request.headers.get("Referer", "")
    hosts = {request.get_host(), urlsplit(settings.PUBLIC_URL).netloc}
    if not url_has_allowed_host_and_scheme(referrer, hosts):
        return "/"
    return "/" + urlsplit(referrer)._replace(scheme="", netloc="").geturl().lstrip("/\\")


def reload_page(*, status: int) -> HttpResponse:
    """For htmx. By the status, `unsent.js` knows to keep what the page's forms hold."""
    return HttpResponse(status=status, headers={"HX-Refresh": "true"})


def json_response(value: object, *, status: int = 200) -> JsonResponse:
    return JsonResponse(value, status=status, safe=False, json_dumps_params={"ensure_ascii": False})


def download(
    request: HttpRequest, chunks: Iterator[Any], *, filename: str, content_type: str
) -> StreamingHttpResponse:
    async def pulled() -> AsyncIterator[Any]:
        while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
            yield chunk

    # Under ASGI, Django would gather a synchronous iterator whole before sending any of it.
    body: Any = pulled() if isinstance(request, ASGIRequest) else chunks
    charset = "" if "/vnd." in content_type else "; charset=utf-8"
    response = StreamingHttpResponse(body, content_type=content_type + charset)
    response["Content-Disposition"] = content_disposition_header(True, filename) or "attachment"
    return response
