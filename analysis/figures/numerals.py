"""Numbers as they are written in prose: in digits, in Chinese or in English."""

_CHINESE = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENGLISH = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}

DIGITS = r"(?<![\d.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
CHINESE = r"[零一二两三四五六七八九十百千]+(?:点[零一二三四五六七八九]+)?"
_WORD = "|".join(sorted(_ENGLISH, key=len, reverse=True))
ENGLISH = rf"\b(?:{_WORD})(?:-(?:{_WORD}))?\b"


def in_digits(written: str) -> str:
    if written[0].isdigit():
        return written.replace(",", "")
    if written.isascii():
        return str(sum(_ENGLISH[word] for word in written.lower().split("-")))
    whole, _point, fraction = written.partition("点")
    total = digit = 0
    for character in whole:
        if character in _UNITS:
            total, digit = total + (digit or 1) * _UNITS[character], 0
        else:
            digit = _CHINESE[character]
    decimals = "".join(str(_CHINESE[character]) for character in fraction)
    return f"{total + digit}.{decimals}" if decimals else str(total + digit)
