"""Finding a quote in a text, whatever its white space and the width of its characters."""

import re
import unicodedata

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from config.security.personal_data import KINDS

_PUNCTUATION = str.maketrans("。、“”‘’「」『』", '.,""\'\'""""')
_PLACEHOLDER = re.compile(rf"\[(?:{'|'.join(KINDS)})\]")
MAX_QUOTE = 300


def comparable(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).split())


def highlighted(text: str, quote: str) -> SafeString:
    """The text as HTML, with the quote marked if it is there."""
    # Quotes that were stored in format 1 have a placeholder where the page has the real thing.
    pieces = _PLACEHOLDER.split(comparable(quote[:MAX_QUOTE]))[:4]
    if not any(pieces):
        return escape(text)
    forms = [comparable(character) for character in text]
    positions = [index for index, form in enumerate(forms) for _character in form]
    found = re.search("[!-~]{6,40}?".join(map(re.escape, pieces)), "".join(forms))
    if not found:
        return escape(text)
    start, end = positions[found.start()], positions[found.end() - 1] + 1
    return format_html("{}<mark>{}</mark>{}", text[:start], text[start:end], text[end:])
