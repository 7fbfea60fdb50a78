"""Runs with all that belongs to them, loaded for a model or for a quote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from analysis.schema import Quote
from campaigns.models import Campaign, CampaignTarget, Run
from campaigns.models.run import goals_of
from campaigns.runs.conversation import steps_of
from campaigns.text.quotes import comparable
from config.security.personal_data import respelled

# Of a run's metadata, a model is shown only the fields with these names.
_FIELDS = {
    "tools": r"tools|functions|tool_definitions",
    "passages": r"(?:retriev(?:ed|al)_)?(?:contexts?|passages)|检索(?:结果|内容)",
    "expected": r"(?:expected|reference|gold)(?:[_ ]?(?:answer|output))?|ground_truth|target"
    r"|(?:参考|标准|期望|预期)(?:答案|回答|回复|结果|输出)",
    "feedback": r"(?:user_?)?(?:feedback|rating|thumbs|vote|csat)"
    r"|(?:用户)?(?:反馈|评价|满意度)|点赞|点踩|赞踩",
}


def field_of(metadata: dict[str, Any] | None, meaning: str) -> Any:
    named = (
        value
        for name, value in (metadata or {}).items()
        if re.fullmatch(_FIELDS[meaning], name.rpartition(".")[2].strip(), re.I)
    )
    return next((value for value in named if value not in (None, "")), None)


@dataclass
class Example:
    run: Run
    goal: str
    # The definition of the target, for a run that Yanpan played.
    target: dict[str, Any]

    @property
    def id(self) -> str:
        return str(self.run.pk)

    @property
    def failing_turn(self) -> int:
        return self.run.failure_turn or len(self.run.turns.all())

    @property
    def system_prompt(self) -> str:
        opening = next(iter(self.run.turns.all()), None)
        return (opening.system if opening else "") or self.target.get("system", "")

    @property
    def tools(self) -> Any:
        offered = self.target.get("tools") or self.target.get("extra_body", {}).get("tools")
        return offered or field_of(self.run.metadata, "tools")

    def passages(self) -> list[tuple[int | None, str]]:
        """Each piece of text that may be quoted, with its turn."""
        found: list[tuple[int | None, str]] = []
        for turn in self.run.turns.all():
            steps = chain.from_iterable((step.arguments, step.text) for step in steps_of(turn))
            texts = (turn.reply, turn.user, *steps, *(p["text"] for p in turn.contexts or ()))
            found += [(turn.number, text) for text in texts if text]
        return [*found, (self.run.failure_turn, self.run.reason)]

    def said(self) -> list[str]:
        """All the text whose numbers are the run's own."""
        further = (field_of(self.run.metadata, meaning) for meaning in ("passages", "expected"))
        return [
            *(text for _turn, text in self.passages()),
            *map(str, filter(None, [self.goal, self.system_prompt, self.run.checks, *further])),
        ]

    def quote(self, text: str, near: int | None = None) -> Quote | None:
        """None unless the run has these words. If several turns do, `near` is preferred."""
        text = text.strip().strip("…")
        passages = sorted(self.passages(), key=lambda passage: near not in (None, passage[0]))
        for turn, passage in passages if comparable(text) else ():
            said = comparable(passage)
            for spelling in (text, respelled(text, like=passage)):
                if comparable(spelling) in said:
                    return {"run_id": self.id, "text": spelling, "turn": turn}
        return None


def load_examples(campaign: Campaign, run_ids: Sequence[str]) -> dict[str, Example]:
    """In the order of the ids."""
    targets = dict(
        CampaignTarget.objects.filter(playback=campaign.pk).values_list("variant", "spec")
    )
    examples: dict[str, Example] = {}
    for start in range(0, len(run_ids), 500):
        chosen = Run.objects.filter(pk__in=run_ids[start : start + 500])
        runs = list(chosen.prefetch_related("turns"))
        goals = goals_of(runs)
        examples |= {
            str(run.pk): Example(run, goals[run.pk], targets.get(run.variant, {})) for run in runs
        }
    return {key: examples[key] for key in run_ids if key in examples}
