"""Seeded campaigns with known faults in them."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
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


def planted_day(seed: int, fault: str = "") -> tuple[Any, float]:
    """2,400 runs of cases that differ in difficulty and speed, and the time that `fault` began.

    Faults are "drop", "latency" and "outage". "mix" and "bursts" are steady days that mislead.
    """
    from campaigns.reporting import metrics

    chance, size = np.random.default_rng(seed), 2400
    began = MIDNIGHT + chance.uniform(0.25, 0.75) * DAY
    times = np.sort(MIDNIGHT + chance.uniform(0, DAY, size))
    odds, speed = chance.beta(6, 0.8, 48), chance.lognormal(6.5, 0.4, 48)
    cases = chance.integers(0, 48, size)
    if fault == "mix":  # Later on, mostly the hard and slow cases are played.
        odds, speed = (
            np.where(np.arange(48) % 3 == 0, 0.4, odds),
            np.where(np.arange(48) % 3 == 0, 3000, speed),
        )
        cases = np.where((times > began) & (chance.random(size) < 0.7), cases // 3 * 3 % 24, cases)
    luck, jitter, down = (
        chance.random(size),
        chance.lognormal(0, 0.35, size),
        chance.random(size) < 0.01,
    )
    if fault == "bursts":  # Four repeats at a time, which share their fate.
        times, cases, luck, jitter, down = (
            np.repeat(a[::4], 4) for a in (times, cases, luck, jitter, down)
        )
    hit = (cases // 6 == 0) & (times >= began)
    if fault == "outage":
        down |= (times >= began) & (times < began + 2400)

    runs = np.zeros(size, metrics.RUN_FIELDS)
    runs["scenario"], runs["case"], runs["named"], runs["at"] = cases // 6, cases, True, times
    # Scaled, so that the scenario's pass rate falls by 35 points however hard its cases are.
    passing = odds[cases] * np.where(hit & (fault == "drop"), 1 - 0.35 / odds[:6].mean(), 1)
    runs["status"] = np.where(
        down, metrics.ERRORED, np.where(luck < passing, metrics.PASSED, metrics.FAILED)
    )
    runs["latency_ms"] = speed[cases] * jitter * np.where(hit & (fault == "latency"), 2, 1)
    return runs, began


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
