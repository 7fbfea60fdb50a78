"""Which differences between two texts a check ignores: those that a reader would not see."""

import re
import unicodedata

# Format characters, fillers and variation selectors, none of which is drawn.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef"
)
_LOOK_ALIKES = {
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2043\u2212\ufe58\ufe63",
    "'": "\u2018\u2019\u201a\u201b\u2032\u02bc",
    '"': "\u201c\u201d\u201e\u201f\u2033\u301d\u301e",
    " ": "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000",
}
# One character for one, so that a regex keeps its shape.
PLAIN_FORMS = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
    **{character: plain for plain, alike in _LOOK_ALIKES.items() for character in alike},
    **dict(zip("￠￡￥", "¢£¥", strict=True)),
}
INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_UNPLAIN = re.compile(f"[{_INVISIBLE}{''.join(PLAIN_FORMS)}]")
_VISIBLE = re.compile(rf"[^\s{_INVISIBLE}]")
_MARKUP = re.compile(r"\\u([0-9a-fA-F]{4})|(?<![*])\*\*(?![*])|`")
# Normalising holds the interpreter, so a long text goes piece by piece, and others run between.
_PIECE_LENGTH = 500
_PIECES = re.compile(
    f".{{1,{_PIECE_LENGTH}}}[\u0300-\u036f\u3099\u309a\uff9e\uff9f]{{0,30}}", re.DOTALL
)


def has_visible_text(text: str) -> bool:
    return bool(_VISIBLE.search(text))


def has_markup(text: str) -> bool:
    return "**" in text or "`" in text or "\\u" in text


def rendered(text: str) -> str:
    """Without Markdown's bold and code marks, and with JSON's escapes spelled out."""
    return _MARKUP.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", text)


def plain(text: str) -> str:
    """Without invisible characters, and with ASCII for what looks like ASCII."""
    return _UNPLAIN.sub(lambda match: PLAIN_FORMS.get(match[0], ""), text)


def folded(text: str) -> str:
    """Plain, and with Unicode's compatibility forms spelled out, such as °C for ℃."""
    if len(text) <= _PIECE_LENGTH:
        return unicodedata.normalize("NFKC", plain(text))
    return "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECES.findall(plain(text)))
