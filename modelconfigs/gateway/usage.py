from dataclasses import dataclass


@dataclass
class Usage:
    """Added to as answers arrive, so that it is right even when the call then fails."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
