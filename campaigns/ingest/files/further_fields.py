"""What is left of a record once its own fields are read: the run's metadata."""

from typing import Any

from campaigns.runs.metadata import merged
from campaigns.vocabulary import VerdictKind

# Our exports add these. They are worked out anew, and say nothing about the source.
_DERIVED = {"run_id", "pattern_id", "further_pattern_ids", "dismissed_problems", "overruled"}
_KINDS = tuple(VerdictKind.values)


def further_fields(unread: dict[str, Any]) -> dict[str, Any]:
    """A `metadata` object's own fields stand beside the others."""
    fields = {key: value for key, value in unread.items() if key not in _DERIVED}
    if isinstance(fields.get("metadata"), dict):
        return merged(fields, fields.pop("metadata"), "metadata")
    return fields


def is_history(verdicts: Any) -> bool:
    """Another tool's file may have a key `verdicts` of its own, which is then metadata."""
    return isinstance(verdicts, list) and all(
        isinstance(verdict, dict) and "status" in verdict and verdict.get("kind") in _KINDS
        for verdict in verdicts
    )
