"""Finding personal data in text, and standing numbered placeholders in for it."""

import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

KINDS = ("EMAIL", "ID_CARD", "BANK_CARD", "MOBILE", "PHONE")
# No value is longer, however it is escaped in practice.
LONGEST_VALUE = 150

# Models sometimes change or drop the brackets.
_PLACEHOLDER = re.compile(rf"[\[【]?((?:{'|'.join(KINDS)})(?:_\d+)+)[\]】]?")
# Most text has neither an address nor seven digits close together.
_MAY_HOLD_ANY = re.compile(r"[@＠]|%40|\\u|\d(?:\D{0,8}\d){6}")
# JSON escapes at any depth of nesting, Markdown, and characters used in place of ASCII ones.
_DISGUISE = re.compile(
    r"(?<!\\)\\+(?:u([0-9a-fA-F]{4})|[nrt]|([_.+@()-]))|%(40|2[bB]|20)|(?<![*])\*\*(?![*])"
    r"|[\uff01-\uff5e\u00a0\u2009\u202f\u3000\u2010-\u2015\u2212\u200b-\u200f\u2060\ufeff]"
)
_LATIN, _HAN = r"A-Za-z0-9\u00c0-\u024f", r"\u4e00-\u9fff"
_PERSONAL = re.compile(
    rf"""(?P<EMAIL>(?:(?<![{_LATIN}._%+-])[{_LATIN}._%+-]{{1,64}} | [{_HAN}]{{1,3}})@
                   (?:(?:[{_LATIN}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}
                      | [{_HAN}]{{1,10}}\.(?:中国|公司|网络|com|cn)))"""
    r"""
      | (?=[\d(+])(?<!\d)(?<!(?<!\d)0\.)(?:
            (?P<ID_CARD>(?:\d[ -]?){6}(?:1[ -]?[89]|2[ -]?0)(?:[ -]?\d){2}[ -]?[01][ -]?\d
                        [ -]?[0-3](?:[ -]?\d){4}[ -]?[\dXx]
                      | [1-8]\d{7}(?:0[1-9]|1[0-2])[0-3]\d{4})      # the old form, of 15 digits
          | (?P<MOBILE>(?:(?:\(?\+|00)?86\)?[ -]?)?1[3-9]\d
                       [ .-]{0,3}(?:\d{4}[ .-]{0,3}\d{4}|\d{3}[ -]\d{5}))
          | (?P<PHONE>
                \+1(?:[ .()-]{0,3}\d){10}
              | (?<!\d-)(?:1[ -])?(?![48]00)                        # North American, no hotlines
                (?:\([2-9]\d\d\)[ -]?\d{3}[ .-]?|[2-9]\d\d[ .-]\d{3}[ .-])\d{4}(?![ .-]\d{4})
              | (?:\(?\+[2-9]|(?<![A-Za-z])00[1-9]\d{0,2}(?=[ -]))  # with a country code
                (?:[ .()-]{0,3}\d){7,14}(?<![ ]\d)(?<!\d{3}[ ]\d\d)  # but not the 24 of "24 hours"
              | (?<!\d-)(?:\(0[1-9]\d{0,3}\)[ -]?|0[1-9]\d{0,3}[ -])   # with an area code
                \d{3,4}[ -]?\d{3,4}(?![ -]\d{4}(?![\d-]))
              | (?<![A-Za-z])0[1-9]\d{9,10} | 0[1-9](?:[ .]\d\d){4})
          | (?P<BANK_CARD>\d{15,19} | \d{4}(?:[ -]\d{4}){3}(?:[ -]\d{1,3})?
                          | \d{4}[ -]\d{6}[ -]\d{5} | \d{6}[ ]\d{13})
          | (?P<DIGITS>\d{7,14})
        )(?!\d)""",
    re.VERBOSE | re.ASCII,
)


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    # Without escapes or wide characters.
    value: str

    @property
    def identity(self) -> str:
        """The same however the value is spaced, and with or without China's or America's code."""
        if self.kind == "EMAIL":
            return self.value.lower()
        digits = re.sub(r"[^\dX]", "", self.value.upper())
        if self.kind in ("PHONE", "DIGITS"):
            return re.sub(r"^(?:00)?(?:1(?=\d{10}$)|86)?0*", "", digits)
        return digits[-11:] if self.kind == "MOBILE" else digits


def personal_values(text: str, known: Container[str] = ()) -> Iterator[Found]:
    """Bare digits are a phone number only if they spell one that is `known` by its identity."""
    if not _MAY_HOLD_ANY.search(text):
        return
    plain, gaps, growths = _undisguised(text)
    for match in _PERSONAL.finditer(plain):
        start = match.start() + growths[bisect_right(gaps, (match.start(), 0))]
        end = match.end() + growths[bisect_left(gaps, (match.end(), 0))]
        found = Found(start, end, match.lastgroup or "", match[0])
        if found.kind == "DIGITS" and not (known and found.identity in known):
            continue
        if found.kind != "BANK_CARD" or _is_card(match):
            yield found


def outside_values(text: str, position: int, *, forwards: bool = False) -> int:
    """The nearest place to cut the text that splits no value. Half of one would not be masked."""
    offset = max(position - LONGEST_VALUE, 0)
    for found in personal_values(text[offset : position + LONGEST_VALUE]):
        if found.start < position - offset < found.end:
            return offset + (found.end if forwards else found.start)
    return position


def respelled(text: str, like: str) -> str:
    """With each value written as `like` writes it. A placeholder gives back only one spelling."""
    spellings = {found.identity: like[found.start : found.end] for found in personal_values(like)}
    for found in reversed(list(personal_values(text))):
        if found.identity in spellings:
            text = text[: found.start] + spellings[found.identity] + text[found.end :]
    return text


class Masks:
    """One value gets one placeholder, in all that this object hides."""

    def __init__(self, series: object = "") -> None:
        """`series` keeps these placeholders apart from others that the same reader has seen."""
        self._series = f"{series}_" if series else ""
        self._names: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._taken: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._values)

    def hide(self, value: Any) -> Any:
        """Throughout a JSON value."""
        if not _MAY_HOLD_ANY.search(whole := str(value)):
            return value
        # Text that already looks like a placeholder must not come to mean a real value.
        self._taken.update(_PLACEHOLDER.findall(whole))
        hidden = self._hidden(value)
        # Bare digits may have come before the spelling that showed them to be a phone number.
        return self._hidden(value) if self._counts["PHONE"] else hidden

    def restore(self, value: Any) -> Any:
        """Throughout a JSON value. No value needs escaping, so JSON text stays valid too."""
        if isinstance(value, str) and self:
            return _PLACEHOLDER.sub(lambda match: self._values.get(match[1], match[0]), value)
        if isinstance(value, list):
            return [self.restore(item) for item in value]
        if isinstance(value, dict):
            return {key: self.restore(item) for key, item in value.items()}
        return value

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._hidden_text(value)
        if isinstance(value, list | tuple):
            return [self._hidden(item) for item in value]
        if isinstance(value, dict):
            return {self._hidden(key): self._hidden(item) for key, item in value.items()}
        if isinstance(value, int | float) and value % 1 == 0:  # Tables keep phones as numbers.
            hidden = self._hidden_text(digits := str(int(value)))
            return value if hidden == digits else hidden
        return value

    def _hidden_text(self, text: str) -> str:
        if not (values := list(personal_values(text, self._names))):
            return text
        if text.startswith(("{", "[")):  # By its values, so that it stays valid JSON.
            with suppress(ValueError, RecursionError):
                data = json.loads(text, object_pairs_hook=_without_loss)
                hidden = self._hidden(data)
                return text if hidden == data else json.dumps(hidden, ensure_ascii=False)
        pieces, position = [], 0
        for found in values:
            pieces += [text[position : found.start], f"[{self._name(found)}]"]
            position = found.end
        return "".join(pieces) + text[position:]

    def _name(self, found: Found) -> str:
        while found.identity not in self._names:
            self._counts[found.kind] += 1
            name = f"{found.kind}_{self._series}{self._counts[found.kind]}"
            if name not in self._taken:
                self._names[found.identity], self._values[name] = name, found.value
        return self._names[found.identity]


def _without_loss(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated, and one of its values would go unseen")
    return value


def _undisguised(text: str) -> tuple[str, list[tuple[int, int]], list[int]]:
    """The plain text, where it is shorter (a place and a length), and by how much up to each."""
    gaps, growths = list[tuple[int, int]](), [0]

    def plain(match: re.Match[str]) -> str:
        character = _meant(match)
        if growth := len(match[0]) - len(character):
            gaps.append((match.start() - growths[-1], len(character)))
            growths.append(growths[-1] + growth)
        return character

    return _DISGUISE.sub(plain, text), gaps, growths


def _meant(match: re.Match[str]) -> str:
    if match[0] == "**":  # Bold, in Markdown.
        return ""
    code = match[1] or match[3]
    character = chr(int(code, 16)) if code else match[2] or ("\n" if match[0][1:] else match[0])
    category = unicodedata.category(character)
    if category == "Pd" or character == "\u2212":
        return "-"
    return "" if category == "Cf" else unicodedata.normalize("NFKC", character)[:1]


def _is_card(match: re.Match[str]) -> bool:
    """Order numbers and decimals are as long. A card has an issuer's first digit, or a checksum."""
    digits = [int(character) for character in match[0] if character.isdecimal()]
    doubled = (digit * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    has_checksum = sum(sum(divmod(digit, 10)) for digit in doubled) % 10 == 0
    before = match.string[max(match.start() - 2, 0) : match.start()]
    if re.fullmatch(r"\d\.", before) and match[0].isdecimal() and len(digits) < 18:
        return has_checksum and digits[0] in (3, 4, 5, 6)
    return digits[0] in (3, 4, 5, 6, 9) or (len(digits) in (15, 16) and has_checksum)
