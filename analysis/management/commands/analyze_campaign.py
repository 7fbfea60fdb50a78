from argparse import ArgumentParser
from typing import Any, cast

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.control import require_terminal, resolve_model, run_in_foreground, start_analysis
from analysis.report import as_json, markdown_section
from analysis.stages.facts import Facts
from analysis.stages.plan import Plan
from analysis.stages.prompts import overall_question
from analysis.stages.verification import Draft
from campaigns.models import Campaign
from config.lib.errors import Refusal
from config.management.base import ProductCommand
from modelconfigs.models import ModelConfig


class Command(ProductCommand):
    help = "Analyse a finished campaign, and print the analysis."
    reads_keys = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id")
        parser.add_argument(
            "--model", metavar="NAME", help="for this once; builtin needs no server"
        )
        parser.add_argument("--format", choices=["md", "json"], default="md", help="default: md")
        parser.add_argument("--dry-run", action="store_true", help="only size up the calls")

    def handle(self, *, id: str, model: str | None, format: str, dry_run: bool, **_kw: Any) -> None:
        campaign = Campaign.objects.with_id(id)
        require_terminal(campaign)
        config = resolve_model(campaign, ModelConfig.objects.named(model) if model else None)
        if dry_run:
            self._size_up(campaign, config, format)
            return

        if not start_analysis(campaign, model=config):
            self.tell(_("An analysis is being generated already. Waiting for that one."))
        failure = run_in_foreground(campaign)
        if format == "json":
            self.print_json(as_json(campaign))
        if failure:
            raise Refusal(str(failure))
        if format == "md":
            self.print_chunks([markdown_section(campaign)])

    def _size_up(self, campaign: Campaign, config: ModelConfig, format: str) -> None:
        prompts = []
        if not config.is_builtin:
            plan = Plan(Facts.of(campaign), config)
            blank = {key: Draft(narrative="") for key in plan.questions}
            questions = [*plan.questions.values(), overall_question(plan.facts, blank, config)]
            prompts = [question.prompt for question in questions]
        size = {
            "model": config.name,
            "calls": len(prompts),
            "prompt_characters": sum(prompt.characters for prompt in prompts),
            "estimated_tokens": sum(prompt.tokens for prompt in prompts),
        }
        if format == "json":
            self.print_json(size)
            return
        self.stdout.write(
            ngettext(
                "%(model)s: %(calls)d call, %(prompt_characters)d prompt characters, about "
                "%(estimated_tokens)d tokens.",
                "%(model)s: %(calls)d calls, %(prompt_characters)d prompt characters, about "
                "%(estimated_tokens)d tokens.",
                cast(int, size["calls"]),
            )
            % size
        )
        self.tell(_("Nothing was sent. The last call will also carry the scenarios' answers."))
