"""The one shape in which a run enters the database, whatever its source."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired

from django.utils import timezone
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    with_config,
)
from typing_extensions import TypedDict

from campaigns.vocabulary import FailureKind, RunStatus

_LENIENT = ConfigDict(coerce_numbers_to_str=True)


def _content_text(content: Any) -> Any:
    """Content parts become their text, and a part with none, such as an image, its type."""
    if isinstance(content, list) and all(isinstance(p, dict) and "type" in p for p in content):
        return "\n".join(_part_text(part) for part in content)
    return _json_text(content)


def _part_text(part: dict[str, Any]) -> str:
    if text := part.get("text") or part.get("refusal"):
        return str(text)
    is_media = any(word in str(part["type"]) for word in ("image", "audio", "file", "video"))
    return f"[{part['type']}]" if is_media else str(_json_text(part))


def _json_text(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else value


def _moment(value: Any) -> Any:
    if isinstance(value, str):
        value = datetime.fromisoformat(value.strip().replace("/", "-"))
    elif isinstance(value, int | float) and 1e9 <= value < 1e13:
        value = datetime.fromtimestamp(value if value < 1e11 else value / 1000, UTC)
    if not isinstance(value, datetime) or not 1970 <= value.year <= 2200:
        raise ValueError("not a time")
    return value if value.tzinfo else value.replace(tzinfo=timezone.get_default_timezone())


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=30)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Text = Annotated[str, BeforeValidator(_content_text)]
TurnNumber = Annotated[int, Field(ge=1, le=1_000_000)]


@with_config(_LENIENT)
class Function(TypedDict):
    name: str
    arguments: Annotated[str, BeforeValidator(lambda v: _json_text(v) or ""), Field(default="")]


@with_config(_LENIENT)
class ToolCall(TypedDict):
    id: NotRequired[str | None]
    type: NotRequired[str | None]
    function: Function


@with_config(_LENIENT)
class ChatMessage(TypedDict):
    role: Word
    content: NotRequired[Annotated[str | Text | None, Field(union_mode="left_to_right")]]
    name: NotRequired[str | None]
    tool_calls: NotRequired[list[ToolCall] | None]
    tool_call_id: NotRequired[str | None]


CHAT_MESSAGES: TypeAdapter[list[Any]] = TypeAdapter(list[ChatMessage])


class CheckResult(BaseModel):
    model_config = _LENIENT

    name: str
    # None when no verdict could be had.
    passed: bool | None = None
    reason: str = ""
    turn: TurnNumber | None = None


class Failure(BaseModel):
    """What went wrong, in words that are the same for every run that failed in this way."""

    kind: FailureKind
    label: Name
    turn: TurnNumber | None = None


class RunRecord(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    status: Annotated[RunStatus, BeforeValidator(_word)]
    id: Name = ""
    scenario: Name = ""
    case: Name = ""
    goal: Text = ""
    variant: Name = ""
    score: Annotated[float, Field(ge=-1e12, le=1e12)] | None = None
    started_at: Annotated[datetime, BeforeValidator(_moment)] | None = None
    latency_ms: Annotated[float, Field(ge=0, le=1e12)] | None = None
    reason: Text = ""
    messages: list[ChatMessage] = Field(default_factory=list)
    checks: list[CheckResult] = Field(default_factory=list)
    failure: Failure | None = None
