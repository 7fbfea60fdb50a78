import sys

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from config.accounts.roles import requires
from config.api import error_response
from config.database import cause_of, is_full, is_outage


@requires(None)
def health(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return JsonResponse({"status": "ok"})


def _error(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        return error_response(message, status)
    return render(request, "error.html", {"message": message, "status": status}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = _("Bad request. If you use another host name, add it to YANPAN_ALLOWED_HOSTS.")
    return _error(request, message, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, _("Your group may not do this. Ask an administrator."), 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, _("Not found. It may have been deleted."), 404)


def server_error(request: HttpRequest) -> HttpResponse:
    message, status = _("Yanpan broke. The server's log has the cause."), 500
    if (error := sys.exception()) and is_outage(error):
        # A stranger may be asking, and PostgreSQL's own words name its host and user.
        unreachable = _("The database cannot be used just now. The server's log has the cause.")
        message, status = cause_of(error) if is_full(error) else unreachable, 503
    if request.path.startswith("/api/"):
        return error_response(message, status)
    # No template: it would query a database that may be the very thing that failed.
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
