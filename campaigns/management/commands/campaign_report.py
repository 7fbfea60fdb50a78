from argparse import ArgumentParser
from typing import Any

from campaigns.models import Campaign
from campaigns.reporting.exports import EXPORTS
from config.management.base import ProductCommand


class Command(ProductCommand):
    help = "Print a campaign's report, or its runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id")
        parser.add_argument("--format", choices=EXPORTS, default="md", help="default: md")

    def handle(self, *, id: str, format: str, **options: Any) -> None:
        self.print_chunks(EXPORTS[format].write(Campaign.objects.with_id(id)))
