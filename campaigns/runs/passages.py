"""Retrieved passages, in one shape, from the many in which services and files give them."""

import ast
import json
import math
import re
from contextlib import suppress
from typing import Any, NotRequired

from typing_extensions import TypedDict

from config.lib.text import storable
from modelconfigs.gateway.replies import as_text

# A field of a file with one of these names holds its run's passages.
FIELD_NAMES = re.compile(
    r"contexts|(?:retrieved|retrieval)[_ ]?(?:contexts?|passages|chunks|documents)|passages"
    r"|(?:检索|召回)到?的?(?:结果|内容|片段|文档)|知识片段",
    re.IGNORECASE,
)
_TEXT = ("text", "content", "page_content", "chunk", "slice", "passage", "snippet")
_SOURCE = ("source", "document_name", "sourceName", "doc_name", "file_name", "title", "name", "url")
_SCORE = ("score", "similarity", "relevance_score")


class Passage(TypedDict):
    text: str
    source: NotRequired[str]
    score: NotRequired[float]


def as_passages(given: Any) -> list[Passage]:
    """From a list, from one passage, or from a cell that holds a list as JSON or as Python."""
    if isinstance(given, str) and given.lstrip().startswith("["):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                given = read(given.strip())
                break
    items = given if isinstance(given, list) else [given]
    return [storable(_passage(item)) for item in items if item not in (None, "")]


def _passage(item: Any) -> Passage:
    if not isinstance(item, dict):
        return {"text": str(item)}
    metadata = item.get("metadata")
    fields = (metadata if isinstance(metadata, dict) else {}) | item

    def first(names: tuple[str, ...]) -> Any:
        return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)

    passage: Passage = {"text": as_text(first(_TEXT) or ("" if "text" in item else item))}
    if source := first(_SOURCE):
        passage["source"] = as_text(source)
    if isinstance(score := first(_SCORE), int | float) and math.isfinite(score):
        passage["score"] = float(score)
    return passage


def taken_passages(fields: dict[str, Any]) -> Any:
    """Removes them from a record's further fields. None if it has none."""
    name = next((key for key in fields if FIELD_NAMES.fullmatch(str(key).strip())), None)
    return None if name is None else fields.pop(name)
