"""The runs that prose mentions, written in one way so that pages can link them."""

import re
from collections.abc import Collection

LINK = re.compile(r"(?<![A-Za-z0-9&])#(\d{1,18})(?!\d)")
_ID = r"\d{1,18}(?![\d.]\d|\d|\s*(?:[次条个例段轮天秒分小%％/]|times|of\b|ms\b))"
_MENTIONS = re.compile(
    rf"(?P<word>(?:运行|对话|(?<![a-z\[])runs?(?:[_ ]?ids?)?)[\s:：=]*)(?P<ids>#?{_ID}"
    rf"(?:\s*(?:[、,，和与及]|,? and )\s*#?{_ID})*)|(?<![A-Za-z0-9&])(?P<bare>#{_ID})",
    re.I,
)


def with_run_links(text: str, given: Collection[str], shown: str) -> tuple[str, set[str]]:
    """The text with each run as #ID, and the ids. A # that `shown` has may be an order's."""
    mentioned: set[str] = set()

    def written(found: re.Match[str]) -> str:
        if (bare := found["bare"]) and bare[1:] not in given and bare in shown:
            return bare
        mentioned.update(re.findall(r"\d+", bare or found["ids"]))
        return bare or found["word"] + re.sub(r"#?(\d+)", r"#\1", found["ids"])

    return _MENTIONS.sub(written, text), mentioned
