from importlib import import_module

from django.apps import AppConfig


class CampaignsConfig(AppConfig):
    name = "campaigns"

    def ready(self) -> None:
        import_module("campaigns.ingest.uploads")  # With what it imports, registers the jobs.
        import_module("campaigns.receivers")
