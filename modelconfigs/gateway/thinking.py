"""Parting what a model thought from what it said, for models and for targets alike."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from modelconfigs.gateway.json_answers import objects_in

_NAMES = "think|thinking|thought|reasoning|seed:think"
# Far quicker to search for than the tags themselves.
_MAY_BE_A_TAG = re.compile(r"[<◁\[][/|]?(?i:th|reas|seed|deta|chan|end)")
# A tag between backticks is being talked about.
_TAG = re.compile(
    rf"""(?:(?<!`)|(?![^>▷]{{0,20}}[>▷]`))
    (?: (?P<opens><(?:{_NAMES})(?:\s[^<>]{{0,200}})?> | ◁think▷ | \[THINK\]
                | <\|channel\|>analysis<\|message\|>)
      | (?P<closes></(?:{_NAMES})\s*> | ◁/think▷ | \[/THINK\]
                 | (?:<\|end\|>\s?<\|start\|>assistant)?<\|channel\|>final<\|message\|>)
      | (?P<folds><details[^<>]{{0,300}}>\s{{0,20}}<summary[^<>]{{0,200}}>\W{{0,20}}
            (?:thinking|thoughts?|reasoning|(?:正在|已?深度)?思考(?:中|过程)?)\W{{0,20}}?</summary>)
      | (?P<unfolds></details>) )""",
    re.IGNORECASE | re.VERBOSE,
)


class Parts(NamedTuple):
    said: str
    thought: str = ""
    ends_in_thinking: bool = False


def split_thinking(text: str) -> Parts:
    """Text with no thinking in it comes back unchanged."""
    if "<" not in text and "◁" not in text and "THINK]" not in text:
        return Parts(text)
    said, thought, position, awaited = [], [], 0, ""
    for tag in _tags(text):
        kind = tag.lastgroup
        if kind != awaited and (awaited or kind == "unfolds"):
            continue
        before = text[position : tag.start()]
        if awaited:
            thought.append(before)
            awaited = ""
        elif kind == "closes":  # The opening tag was in the prompt's template.
            thought.append(before)
        else:
            said.append(before)
            awaited = "closes" if kind == "opens" else "unfolds"
        position = tag.end()
    if not position:
        return Parts(text)
    (thought if awaited else said).append(text[position:])
    thoughts = filter(None, map(str.strip, thought))
    return Parts("".join(said).strip(), "\n\n".join(thoughts), bool(awaited))


def _tags(text: str) -> Iterator[re.Match[str]]:
    """Apart from those inside a JSON object, where a tag is only quoted text."""
    edges: list[int] | None = None
    end = 0
    for start in _MAY_BE_A_TAG.finditer(text):
        if start.start() < end or not (tag := _TAG.match(text, start.start())):
            continue
        end = tag.end()
        if edges is None:
            edges = [edge for found in objects_in(text) for edge in (found.start, found.end)]
        if bisect(edges, tag.start()) % 2 == 0:
            yield tag
