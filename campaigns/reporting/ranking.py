from typing import Any


def worst_first(scenarios: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """By the number of failures, which is how much there is to gain."""
    return sorted(scenarios, key=lambda s: (-s["failed"] - s["errored"], s["pass_rate"] or 0))
