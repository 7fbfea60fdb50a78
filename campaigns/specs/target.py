import json
import re
from typing import Literal, Self
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from campaigns.specs.base import JsonObject, Label, Spec, fault_at
from config.security.addresses import validate_service_url

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
BODY_VALUES = ("message", "messages", "conversation_id", "session_id", "key")

_COMMON = ("name", "kind", "base_url", "timeout_s", "stream", "api_key", "api_key_env", "headers")
# For each kind: the keys that it needs, and the others that it takes.
KINDS = {
    "openai": (("model",), ("system", "extra_body")),
    "dify": ((), ("inputs",)),
    "coze": (("bot_id",), ("inputs",)),
    "fastgpt": ((), ("inputs",)),
    "http": (("body",), ("answer_path", "conversation_id_path", "stream_text")),
}
_SECRET_NAME = re.compile(r"authorization|cookie|secret|password|(^|[-_]|api)key$|token$", re.I)


class TargetSpec(Spec):
    # It only names the agent of a campaign that names none.
    name: Label = Field("", exclude=True)
    kind: Literal["openai", "dify", "coze", "fastgpt", "http"] = "openai"
    base_url: str = Field(min_length=1, max_length=2000)
    timeout_s: float = Field(60, ge=0.01, le=3600)
    # None leaves it to the kind.
    stream: bool | None = None
    # Read once and sealed. They are never part of the stored definition.
    api_key: str = Field("", exclude=True, repr=False)
    api_key_env: str = Field("", exclude=True)
    headers: dict[str, str] = {}

    model: str = ""
    system: str = ""
    extra_body: JsonObject = {}
    bot_id: str = ""
    inputs: JsonObject = {}
    body: JsonObject = {}
    answer_path: str = ""
    conversation_id_path: str = ""
    # Whether each event has a new piece, or the whole text so far. None tells by the events.
    stream_text: Literal["pieces", "whole"] | None = None

    @property
    def shows_tool_calls(self) -> bool:
        return self.kind in ("openai", "coze") or (self.kind != "http" and self.stream is not False)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        needed, optional = KINDS[self.kind]
        for key in needed:
            if not getattr(self, key):
                raise fault_at(key, _("This is required."))
        # `model` is let through, since the services that ignore it accept it too.
        for key in self.model_fields_set - {*_COMMON, *needed, *optional, "model"}:
            raise fault_at(key, _("This key does not go with “%s”.") % self.kind)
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
        self._check_url()
        self._check_templates()
        return self

    def _check_url(self) -> None:
        try:
            validate_service_url(
                self.base_url.partition("?")[0] if self.kind == "http" else self.base_url
            )
        except ValidationError as error:
            raise fault_at("base_url", error.messages[0]) from None
        if PLACEHOLDER.search(urlsplit(self.base_url).netloc):
            raise fault_at("base_url", _("This is not a valid URL."))

    def _check_templates(self) -> None:
        for name, value in self.headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not (
                value.isascii() and value.isprintable()
            ):
                raise fault_at("headers", _("A header must be one line of ASCII text."))
        for key, pairs in (
            ("headers", self.headers.items()),
            ("base_url", parse_qsl(urlsplit(self.base_url).query)),
            ("body", self.body.items()),
        ):
            for name, value in pairs:
                if (
                    _SECRET_NAME.search(name)
                    and isinstance(value, str)
                    and not PLACEHOLDER.search(value)
                ):
                    advice = _(
                        "“%s” looks like a secret. Write {{key}} there, and give the key on "
                        "its own."
                    )
                    raise fault_at(key, advice % name)
        for key, allowed in (
            ("headers", BODY_VALUES[2:]),
            ("base_url", BODY_VALUES[2:]),
            ("body", BODY_VALUES),
        ):
            if set(PLACEHOLDER.findall(json.dumps(getattr(self, key)))) - set(allowed):
                names = ", ".join(f"{{{{{name}}}}}" for name in allowed)
                raise fault_at(
                    key, _("A placeholder is unknown.") + " " + _("Use one of: %s.") % names
                )
        if self.kind == "http" and not {"message", "messages"} & set(
            PLACEHOLDER.findall(json.dumps(self.body))
        ):
            raise fault_at("body", _("The body must hold {{message}} or {{messages}}."))
