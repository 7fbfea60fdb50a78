from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from campaigns.importing.importer import import_file
from campaigns.reporting.report import report_of, summary_text
from config.errors import Refusal
from config.management.base import ProductCommand, opened


class Command(ProductCommand):
    help = "Make a completed campaign from a result file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--name", default="", help="default: the file's name")
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *, file: Path, name: str, format: str, **options: Any) -> None:
        with opened(file) as content:
            try:
                campaign = import_file(content, filename=file.name, name=name)
            except Refusal as refusal:
                raise Refusal(_("Nothing was imported. %s") % refusal) from refusal

        if format == "json":
            self.print_json(report_of(campaign))
        else:
            self.stdout.write(summary_text(campaign))
            self.tell(_("Next: yanpan analyze_campaign %s") % campaign.pk)
