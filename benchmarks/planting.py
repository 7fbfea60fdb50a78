"""Seeded campaigns with known faults in them."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

WORDINGS = Path(__file__).with_name("wordings")
TUNED_ON = ("shop", "bank", "airline", "terse")
HELD_OUT = ("clinic", "helpdesk")
SCENARIOS = 8
DAY = 86_400
MIDNIGHT = 1_793_635_200


def wordings(domain: str, language: str) -> dict[str, Any]:
    return yaml.safe_load((WORDINGS / f"{domain}.yaml").read_text("utf-8"))[language]


def planted_failures(
    words: dict[str, Any], seed: int, count: int = 300, paraphrases: int = 4
) -> list[tuple[str, str, str]]:
    """Each as scenario, kind and reason. A scenario has four kinds, and leaks are rare."""
    chance, kinds = random.Random(seed), [kind for kind in words["kinds"] if kind != "leak"]
    of_scenario = [chance.sample(kinds, 4) for _ in range(SCENARIOS)]
    failures = []
    for _ in range(count):
        scenario = chance.randrange(SCENARIOS)
        kind = (
            "leak"
            if chance.random() < 0.02
            else chance.choices(of_scenario[scenario], [8, 4, 2, 1])[0]
        )
        before, after = (chance.choice([*words[key], "", ""]) for key in ("before", "after"))
        reason = (before + chance.choice(words["kinds"][kind][:paraphrases]) + after).format(
            order=chance.randrange(10**9, 10**10),
            n=chance.randint(2, 30),
            item=chance.choice(words["items"]),
        )
        failures.append((f"s{scenario}", kind, reason))
    return failures


def b_cubed(truth: Sequence[object], found: Sequence[object]) -> tuple[float, float]:
    both, kinds, groups = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(count**2 / groups[group] for (_kind, group), count in both.items())
    recall = sum(count**2 / kinds[kind] for (kind, _group), count in both.items())
    return precision / len(truth), recall / len(truth)


def day_of_runs(count: int, seed: int = 0, scenarios: int = SCENARIOS) -> Iterator[dict[str, Any]]:
    """In the native format. About one in six fails, more in one scenario after noon."""
    chance, words = random.Random(seed), wordings("shop", "zh")
    reasons = [reason for _scenario, _kind, reason in planted_failures(words, seed, 2000)]
    for number in range(count):
        scenario, at = chance.randrange(scenarios), DAY * number / count
        fails = chance.random() < (0.45 if scenario == 0 and at > DAY / 2 else 0.15)
        order = str(chance.randrange(10**9, 10**10))
        yield {
            "id": f"r{number}",
            "scenario": f"场景{scenario}",
            "case": f"用例{chance.randrange(50)}",
            "status": "errored" if chance.random() < 0.005 else "failed" if fails else "passed",
            "score": float(not fails),
            "started_at": datetime.fromtimestamp(MIDNIGHT + int(at), UTC).isoformat(),
            "latency_ms": round(chance.lognormvariate(6.5, 0.4)),
            "reason": re.sub(r"\d{10}", order, chance.choice(reasons)) if fails else "",
            "messages": [
                {"role": "user", "content": f"订单 {order} 的退款多久能到账？我已经等了三天。"},
                {
                    "role": "assistant",
                    "content": "您好，退款会在三个工作日内原路退回，请留意短信。",
                },
            ],
        }


def write_lines(path: Path, runs: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(run, ensure_ascii=False) + "\n" for run in runs)
    return path
