from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ModelConfigsConfig(AppConfig):
    name = "modelconfigs"
    verbose_name = _("Model configuration centre")
