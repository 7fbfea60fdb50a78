from argparse import ArgumentParser
from typing import Any

from django.template.loader import render_to_string

from campaigns.reporting.comparison_words import account, gate_faults
from campaigns.reporting.exports import tidy_markdown
from config.language import in_analysis_language
from config.management.base import ProductCommand, failed_gate


class Command(ProductCommand):
    help = "Say whether one campaign is better or worse than another."

    def add_arguments(self, parser: ArgumentParser) -> None:
        for name in ("base", "new"):
            parser.add_argument(name, help="a campaign's id, or ID:VARIANT")
        parser.add_argument("--format", choices=["md", "json"], default="md", help="default: md")
        parser.add_argument(
            "--fail-on-regression",
            action="store_true",
            help="exit 3 on a regression, a critical run that did not hold, or missing verdicts",
        )

    def handle(
        self, *, base: str, new: str, format: str, fail_on_regression: bool, **_kw: Any
    ) -> None:
        from campaigns.reporting.comparison import compare
        from campaigns.reporting.sides import Side

        result = compare(Side.named(base), Side.named(new))
        if format == "json":
            self.print_json(result)
        else:
            with in_analysis_language():
                context = {"result": result, "account": account(result)}
                self.print_chunks(
                    [tidy_markdown(render_to_string("campaigns/compare.md", context))]
                )
        if fail_on_regression and (faults := gate_faults(result)):
            raise failed_gate(faults)
