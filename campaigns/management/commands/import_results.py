import shutil
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from campaigns.importing.importer import import_file
from campaigns.reporting.report import report_of
from config.errors import Refusal
from config.management.base import ProductCommand
from config.templatetags.formats import interval, percent


class Command(ProductCommand):
    help = "Make a completed campaign from a result file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--name", default="", help="default: the file's name")
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *, file: Path, name: str, format: str, **options: Any) -> None:
        try:
            with file.open("rb") as opened, tempfile.TemporaryFile() as copy:
                if not opened.seekable():  # A pipe, which can be read only once.
                    shutil.copyfileobj(opened, copy)
                source = opened if opened.seekable() else copy
                campaign = import_file(source, filename=file.name, name=name)
        except OSError as error:
            details = {"file": file, "cause": error.strerror}
            raise Refusal(_("Cannot read %(file)s: %(cause)s") % details) from error
        except Refusal as refusal:
            raise Refusal(_("Nothing was imported. %s") % refusal) from refusal

        report = report_of(campaign)
        if format == "json":
            self.print_json(report)
            return
        summary = report["summary"]
        self.stdout.write(
            _("Campaign %(id)s: %(runs)d runs, %(passed)d passed, pass rate %(rate)s (%(range)s).")
            % {
                **summary,
                "id": campaign.pk,
                "rate": percent(summary["pass_rate"]),
                "range": interval(summary["pass_rate_ci"]),
            }
        )
        self.tell(_("Next: yanpan analyze_campaign %s") % campaign.pk)
