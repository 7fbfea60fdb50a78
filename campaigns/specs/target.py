import re
import shlex
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, model_validator

from campaigns.specs.base import Function, JsonList, JsonObject, Label, Spec, fault_at, json_object
from campaigns.specs.placeholders import PLACEHOLDER, VARS, names_in, variables_in
from config.security.addresses import origin, validate_service_url

BODY_VALUES = ("message", "messages", "conversation_id", "session_id", "key")

_COMMON = (
    *("name", "kind", "timeout_s", "setup", "teardown", "python", "folder"),
    *("input_price", "output_price", "currency"),
)
_OF_A_SERVICE = ("stream", "api_key", "api_key_env", "headers")
_PATHS = ("answer_path", "conversation_id_path", "tool_calls_path", "contexts_path")
# For each kind: the keys that it needs, and the others that it takes.
KINDS = {
    "openai": (("base_url", "model"), ("system", "extra_body", "tools", "max_steps")),
    "dify": (("base_url",), ("inputs", "app", "answer_path")),
    "coze": (("base_url", "bot_id"), ("inputs", "parameters")),
    "fastgpt": (("base_url",), ("inputs", "app_id")),
    "http": (("base_url", "body"), (*_PATHS, "stream_text")),
    "python": (("function",), ()),
    "command": (("command",), ()),
}
CODE_KINDS = ("python", "command")
_SECRET_NAME = re.compile(r"authorization|cookie|secret|password|(^|[-_]|api)key$|token$", re.I)


class HookSpec(Spec):
    """What runs before or after each conversation: a request, or a function."""

    url: str = Field("", max_length=2000)
    method: Literal["POST", "PUT", "PATCH", "DELETE", "GET"] = "POST"
    headers: dict[str, str] = {}
    body: JsonObject | None = None
    function: Function | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_text(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given.lstrip().startswith("{"):  # As a form gives it.
            return json_object(given)
        return {"url" if "://" in given else "function": given}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.url) == bool(self.function) or (
            self.function and len(self.model_fields_set) > 1
        ):
            raise ValueError(_("Give either a “url”, with its request, or a “function”."))
        if self.url:
            _check_url("url", self.url, may_have_query=True)
            _check_request("url", self.url, self.headers, self.body or {}, BODY_VALUES[2:])
        return self


def _words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


class TargetSpec(Spec):
    # Its variant, where there are several. Otherwise the agent, if the campaign names none.
    name: Label = Field("", exclude=True)
    kind: Literal["openai", "dify", "coze", "fastgpt", "http", "python", "command"] = "openai"
    base_url: str = Field("", max_length=2000)
    timeout_s: float = Field(60, ge=0.01, le=3600)
    # None leaves it to the kind.
    stream: bool | None = None
    # Read once and sealed. They are never part of the stored definition.
    api_key: str = Field("", exclude=True, repr=False)
    api_key_env: str = Field("", exclude=True)
    headers: dict[str, str] = {}
    setup: HookSpec | None = None
    teardown: HookSpec | None = None
    # For a million tokens.
    input_price: float | None = Field(None, ge=0)
    output_price: float | None = Field(None, ge=0)
    currency: str = Field("CNY", max_length=8)

    model: str = ""
    system: str = ""
    extra_body: JsonObject = {}
    tools: JsonList = []
    # The most requests for one reply, while the model calls tools.
    max_steps: int = Field(10, ge=1, le=200)
    app: Literal["chat", "workflow", "completion"] = "chat"
    app_id: str = ""
    bot_id: str = ""
    inputs: JsonObject = {}
    parameters: JsonObject = {}
    body: JsonObject = {}
    answer_path: str = ""
    conversation_id_path: str = ""
    tool_calls_path: str = ""
    contexts_path: str = ""
    # Whether each event has a new piece, or the whole text so far. None tells by the events.
    stream_text: Literal["pieces", "whole"] | None = None

    function: Function | None = None
    command: Annotated[list[str], BeforeValidator(_words)] = []
    # The interpreter of every function: the target's own, its hooks and the cases' checks.
    python: str = ""
    # Where code runs, and where its relative paths start.
    folder: str = ""

    @property
    def hooks(self) -> list[HookSpec]:
        return [hook for hook in (self.setup, self.teardown) if hook]

    @property
    def functions(self) -> list[str]:
        return list(filter(None, [self.function, *(hook.function for hook in self.hooks)]))

    @property
    def names_code(self) -> bool:
        return bool(self.functions or self.command or self.python or self.folder)

    @property
    def variables(self) -> set[str]:
        return variables_in(self.as_data())

    @property
    def shows_tool_calls(self) -> bool:
        if self.kind == "http":
            return bool(self.tool_calls_path)
        return self.kind not in ("dify", "fastgpt") or self.stream is not False

    @property
    def shows_passages(self) -> bool:
        return bool(self.contexts_path) if self.kind == "http" else self.kind != "openai"

    def shares_host_with(self, hook: HookSpec) -> bool:
        return bool(self.base_url and hook.url) and origin(hook.url) == origin(self.base_url)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        needed, optional = KINDS[self.kind]
        for key in needed:
            if not getattr(self, key):
                raise fault_at(key, _("This is required."))
        # `model` is let through, since the services that ignore it accept it too.
        usual = (*_COMMON, *(() if self.kind in CODE_KINDS else (*_OF_A_SERVICE, "model")))
        for key in self.model_fields_set - {*usual, *needed, *optional}:
            raise fault_at(key, _("This key does not go with “%s”.") % self.kind)
        for key in ("setup", "teardown"):
            hook = getattr(self, key)
            if hook and "key" in names_in(hook.as_data()) and not self.shares_host_with(hook):
                raise fault_at(key, _("The key goes only to the target's own host."))
        if self.kind not in CODE_KINDS:
            self._check_service()
        return self

    def _check_service(self) -> None:
        if {"model", "messages", "stream"} & self.extra_body.keys():
            raise fault_at(
                "extra_body", _("Enter a JSON object without model, messages or stream.")
            )
        if self.kind == "coze" and self.stream is False:
            raise fault_at("stream", _("Coze returns its answer only in a stream."))
        if self.api_key.startswith("$"):
            raise fault_at(
                "api_key",
                _("Variables are not expanded. Write the variable's name as api_key_env."),
            )
        self.base_url = self.base_url.strip()
        _check_url("base_url", self.base_url, may_have_query=self.kind == "http")
        _check_request("base_url", self.base_url, self.headers, self.body, BODY_VALUES)
        if self.kind == "http" and not {"message", "messages"} & names_in(self.body):
            raise fault_at("body", _("The body must hold {{message}} or {{messages}}."))
        if self.app != "chat" and "message" not in names_in(self.inputs):
            raise fault_at("inputs", _("This app takes no message. Put {{message}} in an input."))
        self.tools = [_as_tool(tool) for tool in self.tools]


def _as_tool(tool: dict[str, Any]) -> dict[str, Any]:
    """In the chat format. The Responses API, and many people, leave out the wrapper."""
    function = tool.get("function") or {key: item for key, item in tool.items() if key != "type"}
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        raise fault_at("tools", _("Each tool needs a function with a name."))
    return {"type": "function", "function": function}


def _check_url(key: str, url: str, *, may_have_query: bool) -> None:
    try:
        validate_service_url(url.partition("?")[0] if may_have_query else url)
    except ValidationError as error:
        raise fault_at(key, error.messages[0]) from None
    if "{" in urlsplit(url).netloc:
        raise fault_at(key, _("This is not a valid URL."))


def _check_request(
    url_key: str, url: str, headers: dict[str, str], body: dict[str, Any], in_body: Iterable[str]
) -> None:
    for name, value in headers.items():
        text = PLACEHOLDER.sub("", value)
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not (text.isascii() and text.isprintable()):
            raise fault_at("headers", _("A header must be one line of ASCII text."))
    for key, template, pairs, allowed in (
        ("headers", headers, headers.items(), BODY_VALUES[2:]),
        (url_key, url, parse_qsl(urlsplit(url).query), BODY_VALUES[2:]),
        ("body", body, body.items(), tuple(in_body)),
    ):
        for name, value in pairs:
            if _SECRET_NAME.search(name) and isinstance(value, str) and not names_in(value):
                advice = _(
                    "“%s” looks like a secret. Write {{key}} there, and give the key on its own."
                )
                raise fault_at(key, advice % name)
        if any(n not in allowed and not n.startswith(VARS) for n in names_in(template)):
            names = ", ".join(f"{{{{{name}}}}}" for name in (*allowed, "vars.NAME"))
            raise fault_at(key, _("A placeholder is unknown.") + " " + _("Use one of: %s.") % names)
