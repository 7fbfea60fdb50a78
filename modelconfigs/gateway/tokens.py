import re
from collections.abc import Iterable, Mapping
from typing import Any

_NOT_DIGITS = re.compile(r"\D+")


def estimated_tokens(messages: Iterable[Mapping[str, Any]]) -> int:
    """On the high side: a token for each digit, Chinese character or three other ASCII ones."""
    text = "".join(message["content"] or "" for message in messages)
    return (len(text.encode(errors="replace")) + 2 * len(_NOT_DIGITS.sub("", text))) // 3
