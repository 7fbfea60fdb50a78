"""Building and playing live campaigns."""

import json

from campaigns.execution.blueprint import plan_campaign
from campaigns.jobs import PLAY
from campaigns.models import Campaign
from tests.support.model_server import completion

HOLDS = {"not_contains": "不会出现的话"}


def echo(request):
    """A target that says back what it was told."""
    return completion(request.body["messages"][-1]["content"])


def case(name="问", *checks, say=None, **fields):
    return {
        "name": name,
        "turns": [{"user": say or name, "checks": [*checks] or [HOLDS]}],
        **fields,
    }


def definition(target, *cases, **fields):
    """`target` is a loopback server, or a target's own fields."""
    if not isinstance(target, dict):
        target = {"kind": "openai", "base_url": target.url, "model": "bot"}
    scenarios = [{"name": "退款", "cases": list(cases) or [case()]}]
    return {"name": "试跑", "target": target, "scenarios": scenarios, **fields}


def started(data):
    return plan_campaign(data).start()


def played(data):
    campaign = started(data)
    PLAY.run_to_end(campaign.pk)
    return Campaign.objects.get(pk=campaign.pk)


def as_file(folder, data):
    path = folder / "campaign.yaml"
    path.write_text(json.dumps(data, ensure_ascii=False), "utf-8")
    return path


def statuses(campaign):
    return list(campaign.runs.order_by("number").values_list("status", flat=True))
