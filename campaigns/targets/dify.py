"""Dify's apps. A workflow or completion app takes the message as an input, and has no history."""

from typing import Any

from django.utils.translation import gettext as _

from campaigns.runs.conversation import Message
from campaigns.scoring.tool_diff import parse_arguments
from campaigns.targets.http import at_path
from campaigns.targets.protocol import UNKNOWN_ARGUMENTS, OurFault, Protocol, Reply, TargetFailure
from modelconfigs.gateway.replies import as_text

PATHS = {
    "chat": "/v1/chat-messages",
    "workflow": "/v1/workflows/run",
    "completion": "/v1/completion-messages",
}


class Dify(Protocol):
    def url(self) -> str:
        self.path = PATHS[self.spec.app]
        return super().url()

    def body(self, history: list[Message]) -> dict[str, Any]:
        self._agent_spoke, self._model_outputs = False, list[dict[str, Any]]()
        message, is_chat = history[-1]["content"], self.spec.app == "chat"
        body = {
            "inputs": self.with_vars(self.spec.inputs, None if is_chat else message),
            "user": self.session_id,
            "response_mode": "streaming" if self.stream else "blocking",
        }
        # Naming the conversation would cost the app a further model call.
        of_a_chat = {"conversation_id": self.conversation_id, "auto_generate_name": False}
        return body | {"query": message, **of_a_chat} if is_chat else body

    def read_whole(self, data: Any, reply: Reply) -> None:
        if self.spec.app == "workflow":
            self.read_event("", {**data, "event": "workflow_finished"}, reply)
            return
        reply.say(data["answer"])
        for pause in (data.get("data") or {}).get("reasons") or ():
            reply.ask_user(pause.get("form_content") or pause)
        self.read_event("", {**data, "event": "message_end"}, reply)

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if not isinstance(data, dict):
            return  # A ping.
        self.conversation_id = str(data.get("conversation_id") or self.conversation_id)
        match data.get("event"):
            case "agent_message":
                self._agent_spoke |= bool(data["answer"])
                reply.say(data["answer"])
            # Newer agent apps close with a message that repeats the whole answer.
            case "message" if not (
                self._agent_spoke and "".join(reply.pieces).strip().endswith(data["answer"].strip())
            ):
                reply.say(data["answer"])
            case "message_replace":
                reply.pieces = [as_text(data["answer"])]
            case "agent_thought":
                _read_thought(data, reply)
            case "message_end":
                usage = (data.get("metadata") or {}).get("usage") or {}
                reply.count(usage.get("prompt_tokens"), usage.get("completion_tokens"))
                reply.retrieve((data.get("metadata") or {}).get("retriever_resources"))
                reply.complete = True
            case "text_chunk":
                reply.say(data["data"].get("text"))
            case "error":
                raise TargetFailure.reported(data)
            case "workflow_finished" if data["data"].get("status") in ("failed", "stopped"):
                raise TargetFailure.reported(data["data"].get("error") or data["data"]["status"])
            case "workflow_finished" if self.spec.app == "workflow":
                reply.pieces, reply.complete = (
                    [self._output(data["data"].get("outputs") or {})],
                    True,
                )
            case "node_finished" if data["data"].get("node_type") == "knowledge-retrieval":
                reply.retrieve((data["data"].get("outputs") or {}).get("result"))
            case "node_started" | "node_finished" if data["data"].get("node_type") == "tool":
                _read_tool_node(data["data"], reply)
            case "node_finished" if data["data"].get("node_type") == "llm":
                self._model_outputs.append(data["data"].get("outputs") or {})
            case "agent_log" if data["data"].get("label", "").startswith("CALL "):
                _read_agent_call(data["data"], reply)
            case "human_input_required":
                reply.ask_user(data["data"].get("form_content") or data["data"])
            case "workflow_paused":
                reply.complete = True

    def _output(self, outputs: dict[str, Any]) -> str:
        if not (path := self.spec.answer_path):
            if len(outputs) > 1:
                advice = _(
                    "The workflow has several outputs. Set the target's answer_path to one of: %s."
                )
                raise OurFault(advice % ", ".join(outputs), answered=True)
            return as_text(next(iter(outputs.values()), None) or "")
        if (answer := at_path(outputs, path)) is None:
            raise TargetFailure(_("The reply has nothing at %s") % path, outputs)
        return as_text(answer)

    def end_stream(self, reply: Reply) -> None:
        """A model that was cut off matters if its text is in the reply, and was no inner step."""
        said = "".join(reply.pieces)
        for output in self._model_outputs:
            if (text := as_text(output.get("text") or "").strip()) and text in said:
                reply.end(output.get("finish_reason"))


def _read_thought(thought: dict[str, Any], reply: Reply) -> None:
    """A thought is sent again as it fills in, and may name several tools."""
    inputs = parse_arguments(as_text(thought.get("tool_input") or ""))
    observed = as_text(thought.get("observation") or "")
    tools = [tool for tool in (thought.get("tool") or "").split(";") if tool]
    for place, tool in enumerate(tools):
        call = reply.call((thought.get("id"), tool, tools[:place].count(tool)))
        call.name = tool
        if tool in tools[place + 1 :]:  # Inputs are keyed by name, so only the last call's is left.
            call.arguments = UNKNOWN_ARGUMENTS
        else:
            call.arguments = as_text(inputs.get(tool, inputs))
            call.result = as_text(parse_arguments(observed).get(tool, observed)) or None


def _read_tool_node(node: dict[str, Any], reply: Reply) -> None:
    """The stream gives the node's title, and not the tool's own name."""
    call = reply.call(node.get("id"))
    call.name = as_text(node["title"])
    call.arguments = UNKNOWN_ARGUMENTS if node.get("inputs") is None else as_text(node["inputs"])
    if result := node.get("error") or node.get("outputs"):
        call.result = as_text(result)


def _read_agent_call(log: dict[str, Any], reply: Reply) -> None:
    """Sent when the call starts, and again when it ends. Each agent strategy has its own keys."""
    details = log.get("data") or {}
    if isinstance(details.get("output"), dict):
        details = details | details["output"]
    call = reply.call(log.get("id") or log.get("message_id"))
    call.name = log["label"].removeprefix("CALL ").strip()
    given = details.get("tool_call_input", details.get("tool_call_args"))
    call.arguments = call.arguments or UNKNOWN_ARGUMENTS if given is None else as_text(given)
    if result := details.get("tool_response") or log.get("error") or details.get("output"):
        call.result = as_text(result)
