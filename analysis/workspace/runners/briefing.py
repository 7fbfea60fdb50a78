"""What a model or an outside runner is told."""

import json

from django.template.loader import render_to_string
from django.utils import timezone

from analysis.workspace.events import Json
from analysis.workspace.models import Conversation, Exchange
from analysis.workspace.tools import Toolbox
from campaigns.models import Campaign
from config.lib.text import middle_cut

EARLIER_EXCHANGES = 8


def instructions(box: Toolbox) -> str:
    conversation, subject = box.conversation, box.subject
    artifacts = (
        conversation.artifacts.exclude(kind="sql").order_by("-pk").values("id", "kind", "title")
    )
    context = {
        "now": timezone.localtime().isoformat(timespec="minutes"),
        "campaign": subject
        and (subject.fault or {"id": subject.id, "name": str(subject.campaign)}),
        "latest_campaign_id": Campaign.objects.values_list("pk", flat=True).first(),
        "problem": conversation.problem,
        "earlier_artifacts": list(artifacts[:20]),
    }
    skills = [entry for entry in box.library.entries.values() if entry.kind == "skill"]
    shown = json.dumps(context, ensure_ascii=False)
    return render_to_string("workspace/prompts/runner.txt", {"skills": skills, "context": shown})


def history(conversation: Conversation, *, room: int) -> list[Json]:
    """As many of the latest exchanges as fit in that many characters."""
    messages: list[Json] = []
    for past in conversation.exchanges.filter(state=Exchange.State.DONE).order_by("-pk")[
        :EARLIER_EXCHANGES
    ]:
        question, answer = middle_cut(past.question, 1000), middle_cut(past.answer, 3000)
        if (room := room - len(question) - len(answer)) < 0:
            break
        messages[:0] = [
            {"role": "user", "content": question},
            {"role": "assistant", "content": answer},
        ]
    return messages
