from campaigns.reporting.schema import ScenarioFigures


def worst_first(scenarios: list[ScenarioFigures]) -> list[ScenarioFigures]:
    """By the number of failures, which is how much there is to gain."""
    return sorted(scenarios, key=lambda s: (-s["failed"] - s["errored"], s["pass_rate"] or 0))
