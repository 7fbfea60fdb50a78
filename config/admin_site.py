from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _


class AdministrationSite(admin.AdminSite):
    site_header = _("Yanpan administration")
    site_title = _("Yanpan")
    index_title = _("Models and users")

    def has_permission(self, request: HttpRequest) -> bool:
        from config.accounts.roles import Role, has_role  # This module loads before the models.

        return has_role(request.user, Role.ADMINISTRATOR)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one sign-in page, so that its limit on attempts cannot be walked around."""
        if not self.has_permission(request):
            raise PermissionDenied
        return redirect("admin:index")
