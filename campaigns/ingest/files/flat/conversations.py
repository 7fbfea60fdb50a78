"""A row's conversation, from its messages or from its input and output."""

from contextlib import suppress
from typing import Any

from campaigns.ingest.files.source import parse_json
from config.lib.errors import Refusal

_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}


def conversation(cell: dict[str, Any]) -> list[Any]:
    asked, answer = cell.get("input"), cell.get("output")
    messages = as_messages(cell.get("messages")) or as_messages(asked)
    if not messages and cell.get("messages"):
        messages = (
            parse_json(cell["messages"], first_line=1)
            if isinstance(cell["messages"], str)
            else cell["messages"]
        )
    if not messages and asked is not None:
        messages = [{"role": "user", "content": _content(asked)}]
    if (
        answer is None
        or not isinstance(messages, list)
        or (messages and _role(messages[-1]) == "assistant")
    ):
        return messages
    with suppress(LookupError, TypeError):  # A logged API response.
        return [*messages, {"role": "assistant", **answer["choices"][0]["message"]}]
    return [
        *messages,
        answer if _role(answer) else {"role": "assistant", "content": _content(answer)},
    ]


def as_messages(value: Any) -> list[Any]:
    """The value as chat messages, if that is what it is, or else an empty list."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(Refusal):
            value = parse_json(value, first_line=1)
    if not (isinstance(value, list) and all(isinstance(message, dict) for message in value)):
        return []
    if all("from" in message and "value" in message for message in value):
        return [
            {"role": _SHAREGPT_ROLES.get(str(m["from"]), m["from"]), "content": m["value"]}
            for m in value
        ]
    return value if all(map(_role, value)) else []


def _role(message: Any) -> Any:
    return message.get("role") if isinstance(message, dict) else None


def _content(value: Any) -> Any:
    return value if isinstance(value, dict | list) else str(value)
