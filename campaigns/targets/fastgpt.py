"""FastGPT: OpenAI-shaped, but the client picks the chat's id and the server keeps the history."""

from typing import Any

from campaigns.runs.conversation import Message
from campaigns.targets.openai import OpenAI
from campaigns.targets.protocol import Reply, TargetFailure
from modelconfigs.gateway.replies import as_text


class FastGPT(OpenAI):
    path = "/api/v1/chat/completions"
    streams_by_default = True

    def body(self, history: list[Message]) -> dict[str, Any]:
        return {
            "chatId": self.session_id,
            "messages": history[-1:],
            "variables": self.with_vars(self.spec.inputs),
            **({"appId": self.spec.app_id} if self.spec.app_id else {}),
            "stream": self.stream,
            # Only a detailed reply tells of tool calls, node errors and questions to the user.
            "detail": True,
        }

    def read_whole(self, data: Any, reply: Reply) -> None:
        super().read_whole(data, reply)
        reply.count(None, None)  # Its usage is a constant.
        _read_nodes(data.get("responseData") or [], reply)
        content = data["choices"][0]["message"].get("content")
        for block in content if isinstance(content, list) else ():
            if block.get("interactive"):
                reply.ask_user(_question(block["interactive"]))

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        match name:
            case "" | "answer" | "fastAnswer" | "error":
                super().read_event(name, data, reply)
                reply.count(None, None)
            case "interactive":
                reply.ask_user(_question(data["interactive"]))
            case "flowResponses" | "flowNodeResponse":
                _read_nodes(data if isinstance(data, list) else [data], reply)
            case "toolCall" | "toolParams" | "toolResponse":
                tool = data["tool"]
                call = reply.call(tool.get("id") or "")
                call.name = call.name or str(tool.get("toolName") or tool.get("functionName") or "")
                call.alias = call.alias or str(tool.get("functionName") or "")
                call.arguments += as_text(tool.get("params") or "")
                if name == "toolResponse":
                    call.result = as_text(tool.get("response") or "")


def _read_nodes(nodes: list[dict[str, Any]], reply: Reply) -> None:
    """The flow's own nodes. An agent hears of a tool's error below them, and may recover."""
    _read_quotes(nodes, reply)
    for node in nodes:
        if error := node.get("errorText") or node.get("error"):
            raise TargetFailure.reported(error)
    # The last model to run wrote the reply, and FastGPT's own finish is always "stop".
    reply.end(next((n["finishReason"] for n in reversed(nodes) if n.get("finishReason")), None))


def _read_quotes(nodes: list[dict[str, Any]], reply: Reply) -> None:
    """A search may also be a tool of an agent, or lie inside a plugin."""
    for node in nodes:
        if (quotes := node.get("quoteList")) is not None:
            reply.retrieve([_passage(quote) for quote in quotes])
        for key in ("toolDetail", "pluginDetail", "childrenResponses"):
            _read_quotes(node.get(key) or [], reply)


def _passage(quote: dict[str, Any]) -> dict[str, Any]:
    """It has a score for each step of the search. The last decided its rank."""
    score = quote.get("score")
    return {
        "text": "\n".join(as_text(quote[key]) for key in ("q", "a") if quote.get(key)),
        "source": quote.get("sourceName"),
        "score": (score[-1].get("value") if score else None) if isinstance(score, list) else score,
    }


def _question(interactive: dict[str, Any]) -> str:
    """What the user would see: the question, then its choices or the form's fields."""
    given = interactive.get("params") or {}
    if inner := given.get("childrenResponse"):
        return _question(inner)
    options = [*(given.get("userSelectOptions") or ()), *(given.get("inputForm") or ())]
    lines = [given.get("description"), *(o.get("label") or o.get("value") for o in options)]
    return "\n".join(as_text(line) for line in lines if line) or as_text(interactive)
