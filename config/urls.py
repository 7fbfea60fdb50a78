from django.contrib import admin
from django.urls import include, path
from django.views.i18n import set_language

from config import views
from config.accounts import views as accounts
from config.accounts.roles import requires
from config.api import api

urlpatterns = [
    path("", include("campaigns.urls")),
    path("", include("analysis.urls")),
    path("", include("analysis.workspace.urls")),
    path("api/", api.urls),
    path("admin/", admin.site.urls),
    path("language", requires(None)(set_language), name="set_language"),
    path("sign-in", accounts.sign_in, name="sign-in"),
    path("sign-in/<str:token>", accounts.first_sign_in, name="first-sign-in"),
    path("sign-out", accounts.sign_out, name="sign-out"),
    path("account/password", accounts.password, name="password"),
    path("account/tokens", accounts.tokens, name="tokens"),
    path("account/tokens/<int:token_id>/revoke", accounts.revoke_token, name="revoke-token"),
]

handler400 = views.bad_request
handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.server_error
