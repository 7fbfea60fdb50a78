"""Finding a model's final answer among the drafts, quotes and remarks that may surround it."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from config.lib.text import storable

_OBJECT_START = re.compile(r'\{\s*"')
_WRAPPING = re.compile(r"```\w*|[\s.。]")
_LAYOUT = re.compile(r"\\[nrt]|[\s\\]")
_BETWEEN_PAIRS = re.compile(r',(?=")')
# Bounds the work on an answer that is nothing but broken fragments.
_MAX_FRAGMENTS = 200


class Found(NamedTuple):
    start: int
    end: int
    value: dict[str, Any]


class Final(NamedTuple):
    value: dict[str, Any]
    # Whether more was said after it, which may take it back.
    has_afterword: bool
    is_fenced: bool


def final_object(text: str, *, keys: Collection[str], prompt: str) -> Final:
    """`keys` are those of the answer that was asked for. Raises ValueError if it is unclear."""
    found = list(objects_in(text))
    if not found:
        raise ValueError("no JSON object")
    final = found[0]
    if len(found) > 1 or _says_more(text[: final.start] + text[final.end :]):
        final = _among_remarks(text, found, keys, prompt)
    after = text[final.end :]
    try:
        return Final(storable(final.value), _says_more(after), after.lstrip().startswith("```"))
    except RecursionError:
        raise ValueError("the answer is nested too deeply") from None


def objects_in(text: str) -> Iterator[Found]:
    # Not strict, since models put raw line breaks in strings.
    decoder, position = json.JSONDecoder(strict=False, object_pairs_hook=_one_value_a_key), 0
    for _fragment in range(_MAX_FRAGMENTS):
        if not (match := _OBJECT_START.search(text, position)):
            break
        try:
            value, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            position = match.end()
        else:
            yield Found(match.start(), position, value)


def _among_remarks(text: str, found: list[Found], keys: Collection[str], prompt: str) -> Found:
    shown = _LAYOUT.sub("", prompt)

    def is_quoted(each: Found) -> bool:
        """In any order of its keys."""
        pairs = _BETWEEN_PAIRS.split(_LAYOUT.sub("", text[each.start + 1 : each.end - 1]))
        return all(pair in shown for pair in pairs)

    own = [each for each in found if each.value.keys() & set(keys) and not is_quoted(each)]
    if not own:
        raise ValueError("no JSON object of your own with the keys that were asked for")
    final, remarks, position = own[-1], [], 0
    for each in found:
        remarks.append(text[position : each.start])
        position = each.end
    remarks.append(text[position:])
    place = found.index(final) + 1
    before, after = "".join(remarks[:place]), "".join(remarks[place:])

    # A key outside any object belongs to an answer that is not valid JSON.
    stray_key = re.compile(rf"""["'“](?:{"|".join(map(re.escape, keys))})["'”]\s*[:：]""")
    has_rival = stray_key.search(before) or any(each.value != final.value for each in own)
    line = text[: final.start].rpartition("\n")[2]
    stands_alone = not _says_more(line + text[final.end :])
    if stray_key.search(after) or (has_rival and not stands_alone):
        raise ValueError("it is not clear which JSON object is the final answer")
    return final


def _says_more(text: str) -> bool:
    return bool(_WRAPPING.sub("", text))


def _one_value_a_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs) and any(value[key] != item for key, item in pairs):
        raise ValueError("a key has two values")
    return value
