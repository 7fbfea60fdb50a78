import pygments
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.safestring import SafeString, mark_safe

from analysis.workspace.models import Conversation


def own_conversation(request: HttpRequest, conversation_id: int) -> Conversation:
    """Someone else's is not found, for an administrator too."""
    return get_object_or_404(Conversation, pk=conversation_id, owner=request.user)


def posted_parameters(request: HttpRequest) -> dict[str, str]:
    return {key[2:]: str(value) for key, value in request.POST.items() if key.startswith("p-")}


def highlighted(sql: str) -> SafeString:
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.sql import SqlLexer

    return mark_safe(pygments.highlight(sql, SqlLexer(), HtmlFormatter(nowrap=True)))
