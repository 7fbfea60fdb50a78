"""The calls and tokens that an analysis will take, before anything is sent."""

import math

from analysis.calls.prompt import Prompt
from analysis.diagnosis.grouping import ASSIGNED_AT_ONCE
from analysis.diagnosis.inquiry import Diagnosed, Inquiry
from analysis.inputs.facts import Facts
from analysis.inputs.sampling import MOST_ASSIGNED
from analysis.models.analysis import USUAL_READ
from analysis.schema import Size
from analysis.stages.plan import Plan
from analysis.stages.two_stages import stage_prompts
from campaigns.models import Campaign
from config.lib.language import in_analysis_language
from modelconfigs.models import ModelConfig


def size_up(campaign: Campaign, config: ModelConfig, most_read: int) -> Size:
    prompts: list[Prompt] = []
    to_read = read_before = 0
    if not config.is_builtin:
        facts = Facts.of(campaign)
        with in_analysis_language():
            if most_read:
                inquiry = Inquiry(facts, config, most_read)
                prompts, read_before = inquiry.prompts(), len(inquiry.reader.diagnoses)
                to_read = inquiry.reader.total - read_before
            prompts += stage_prompts(Plan(facts, config, Diagnosed(has_causes=bool(most_read))))
    return {
        "model": config.name,
        "calls": len(prompts),
        "runs_to_read": to_read,
        "runs_read_before": read_before,
        "prompt_characters": sum(prompt.characters for prompt in prompts),
        "estimated_tokens": sum(prompt.tokens for prompt in prompts),
    }


def most_calls(runs: int, scenarios: int) -> int:
    """Before any run is played: were all to fail, and each to need a call of its own."""
    read = min(runs, USUAL_READ)
    return read + 1 + math.ceil(min(runs - read, MOST_ASSIGNED) / ASSIGNED_AT_ONCE) + scenarios + 1
