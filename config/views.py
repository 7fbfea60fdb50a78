import sys

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from config.api import error_response
from config.database import is_outage, outage_notice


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
        message, status = _(outage_notice(error)), 503
    if request.path.startswith("/api/"):
        return error_response(message, status)
    # No template: it would query a database that may be the very thing that failed.
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
