from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps
from django.utils.translation import gettext_lazy as _


class FrameConfig(AppConfig):
    name = "config"
    verbose_name = _("Access")
    default = True


class AdministrationConfig(admin_apps.AdminConfig):
    default_site = "config.admin_site.AdministrationSite"
    default = False
