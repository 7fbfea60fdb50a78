from argparse import ArgumentParser
from typing import Any

from campaigns.models import Campaign
from campaigns.reporting.report import heading
from config.management.base import ProductCommand


class Command(ProductCommand):
    help = "List the campaigns, newest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *, format: str, **options: Any) -> None:
        headings = [heading(campaign) for campaign in Campaign.objects.all()]
        if format == "json":
            self.print_json(headings)
        else:
            self.print_chunks("{id:>6}  {status:<10} {name}\n".format(**row) for row in headings)
