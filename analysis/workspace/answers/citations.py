"""A runner's Markdown on a page. The only links are citations that code has checked."""

import re
from collections.abc import Collection
from typing import Any

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from analysis.figures.run_mentions import LINK, with_run_links
from analysis.workspace.knowledge.entries import Entry
from analysis.workspace.knowledge.library import OWN, Library
from analysis.workspace.models import Artifact, Conversation
from campaigns.models import Run
from config.lib.text import as_id, markdown_text

Target = Artifact | Run | Entry
CITATION = re.compile(r"\[\[(artifact|run|entry):\s*([\w/. -]{1,200})\]\]")
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(
    ["image", "link", "autolink", "reference"]
)
# Next to Chinese punctuation, Markdown would not take ** for bold. This invisible letter fixes it.
_BOLD, _JOINER = re.compile(r"(?<!\\)\*\*(?=\S)([^*\n]+?)(?<=[^\s\\])\*\*"), "\u2060"


def resolve(
    text: str, conversation: Conversation, library: Library, unmatched: Collection[str] = ()
) -> dict[str, Target | None]:
    """`unmatched` has, as #ID, the runs that the runner was never given."""
    finders: dict[str, Any] = {
        "artifact": conversation.artifacts.defer("content"),
        "run": Run.objects.filter(campaign__hidden=False).only("pk"),
    }
    marks = {found[0]: found.groups() for found in CITATION.finditer(text)}
    return {
        mark: library.entries.get(key)
        if kind == "entry"
        else finders[kind].filter(pk=as_id(key) or 0).first()
        for mark, (kind, key) in marks.items()
    } | {
        mark: None
        for mark, (kind, key) in marks.items()
        if kind == "run" and f"#{key}" in unmatched
    }


def as_html(
    text: str, conversation: Conversation, library: Library, unmatched: Collection[str] = ()
) -> SafeString:
    text, named = with_run_links(text, (), text)
    text = LINK.sub(lambda found: f"[[run:{found[1]}]]" if found[1] in named else found[0], text)
    rendered = _MARKDOWN.render(_BOLD.sub(rf"**{_JOINER}\1{_JOINER}**", text)).replace(_JOINER, "")
    targets = resolve(text, conversation, library, unmatched)

    def link(found: re.Match[str]) -> str:
        if (target := targets.get(found[0])) is None:
            return format_html('<span class="tag">{}</span>', _("Invalid citation"))
        mark = " data-artifact" if isinstance(target, Artifact) else ""
        return format_html(
            '<a class="chip" href="{}"{}>{}</a>', target.get_absolute_url(), mark, _label(target)
        )

    return mark_safe(CITATION.sub(link, nh3.clean(rendered, attributes={"ol": {"start"}})))


def as_markdown(
    text: str, conversation: Conversation, library: Library, site: str, unmatched: Collection[str]
) -> str:
    """For a file: a runner's own links, images and HTML are made plain text."""
    targets = resolve(text, conversation, library, unmatched)

    def written(found: re.Match[str]) -> str:
        if not found[1]:
            return "\\" + found[0][-1]
        if (target := targets[found[0]]) is None:
            return f"({_('Invalid citation')})"
        return f" [{markdown_text(_label(target))}]({site}{target.get_absolute_url()})"

    return re.sub(rf"{CITATION.pattern}|\\*[\[<]|\\*:(?=//)", written, text)


def as_text(text: str, conversation: Conversation, library: Library) -> str:
    """For a terminal: each citation says what it is, and where to find it."""
    targets = resolve(text, conversation, library)

    def written(found: re.Match[str]) -> str:
        if (target := targets[found[0]]) is None:
            return f"[{_('Invalid citation')}]"
        place = target.id if isinstance(target, Entry) else target.get_absolute_url()
        return f"[{_label(target)}: {place}]"

    return CITATION.sub(written, text)


def unfinished(text: str) -> int:
    """Where a citation may have begun that the next piece of a stream will end."""
    found = re.search(r"\[(?:\[[^\[\]\n]{0,220}\]?)?\Z", text)
    return found.start() if found else len(text)


def _label(target: Target) -> str:
    if isinstance(target, Artifact):
        return f"{target.get_kind_display()} · {target.title}"
    if isinstance(target, Entry):
        base = "" if target.base == OWN else f" ({target.base})"
        return f"{target.kind_label} · {target.spec.name}{base}"
    return f"#{target.pk}"
