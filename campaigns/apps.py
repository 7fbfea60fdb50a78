from importlib import import_module

from django.apps import AppConfig


class CampaignsConfig(AppConfig):
    name = "campaigns"

    def ready(self) -> None:
        import_module("campaigns.importing.uploads")  # With what it imports, registers the jobs.
        import_module("campaigns.after_restore")
