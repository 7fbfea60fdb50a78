"""Replacing personal data with typed placeholders, before stored text goes to a model."""

import re
from collections.abc import Collection
from typing import Any

PLACEHOLDERS = {
    "email": "[EMAIL]",
    "id_card": "[ID_CARD]",
    "card": "[BANK_CARD]",
    "mobile": "[MOBILE]",
}

_PERSONAL = re.compile(
    r"""(?P<email>(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{1,64}
                  [@＠](?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24})
      | (?<!\d)(?<!\d\.)(?:
            (?P<id_card>\d{6}[ -]?(?:[1１][89８９]|[2２][0０])\d\d[01０１]\d[0-3０-３]\d
                        [ -]?\d{3}[\dXxＸｘ])
          | (?P<card>\d{15,19} | \d{4}(?:[ -]\d{4}){3}(?:[ -]\d{1,3})?
                     | \d{4}[ -]\d{6}[ -]\d{5} | \d{6}[ ]\d{13})
          | (?P<mobile>(?:(?:\+|00)?86[ -]?)?[1１][3-9３-９]\d[ -]?\d{4}[ -]?\d{4}
                       | \+\d{1,3}(?:[ -]?\d){8,12})
        )(?!\d)""",
    re.VERBOSE,
)


def masked(text: str) -> str:
    return _PERSONAL.sub(_placeholder, text)


def masked_throughout(value: Any, *, except_keys: Collection[str] = ()) -> Any:
    if isinstance(value, str):
        return masked(value)
    if isinstance(value, list):
        return [masked_throughout(item, except_keys=except_keys) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in except_keys else masked_throughout(item, except_keys=except_keys)
            for key, item in value.items()
        }
    return value


def _placeholder(match: re.Match[str]) -> str:
    if match.lastgroup == "card":
        digits = [int(character) for character in match[0] if character.isdecimal()]
        # Order numbers are as long. A card has an issuer's first digit, or at least a right
        # checksum.
        if digits[0] not in (3, 4, 5, 6, 9) and not (len(digits) in (15, 16) and _luhn(digits)):
            return match[0]
    return PLACEHOLDERS[match.lastgroup or ""]


def _luhn(digits: list[int]) -> bool:
    return (
        sum(
            sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits))
        )
        % 10
        == 0
    )
