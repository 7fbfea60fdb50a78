import sys

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.middleware import HtmxDetails

from config.accounts.roles import ask_to_sign_in
from config.api import error_response
from config.db.outages import is_outage, outage_notice
from config.lib.http import reload_page, sending_page


def _error(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        return error_response(message, status)
    return render(request, "error.html", {"message": message, "status": status}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = _("Bad request. If you use another host name, add it to YANPAN_ALLOWED_HOSTS.")
    return _error(request, message, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, _("Your group may not do this. Ask an administrator."), 403)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """The CSRF check failed."""
    if not request.user.is_authenticated:
        if request.path == reverse("sign-in"):
            messages.error(
                request,
                _(
                    "The page had expired. Sign in again. If this keeps happening, allow cookies, "
                    "or behind a proxy set YANPAN_PUBLIC_URL."
                ),
            )
            return redirect(sending_page(request))
        return ask_to_sign_in(request)
    if HtmxDetails(request):
        return reload_page(status=403)
    message = _(
        "The page had expired, so nothing was saved. Go back to it, and send it again. If this "
        "keeps happening behind a proxy, set YANPAN_PUBLIC_URL."
    )
    context = {"message": message, "status": 403, "back": sending_page(request), "unsent": True}
    return render(request, "error.html", context, status=403)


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
