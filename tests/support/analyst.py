"""A scripted model that calls tools. It proves plumbing only."""

import json

from tests.support.loopback import events
from tests.support.model_server import delta


def calls(name, **arguments):
    """Its arguments come in two pieces, as a real stream's do."""
    text = json.dumps(arguments)
    first = {"index": 0, "id": f"id-{name}", "function": {"name": name, "arguments": text[:5]}}
    rest = {"index": 0, "function": {"arguments": text[5:]}}
    return events(
        delta(tool_calls=[first]), delta(tool_calls=[rest]), delta("tool_calls"), "[DONE]"
    )


def says(*pieces):
    return events(*(delta(content=piece) for piece in pieces), delta("stop"), "[DONE]")


def paused(response, gate, after=1):
    """Sends that many events, and the rest once the gate opens."""
    frames = list(response.body)

    def body():
        yield from frames[:after]
        gate.wait(60)
        yield from frames[after:]

    response.body = body()
    return response


def tool_results(request):
    return [json.loads(m["content"]) for m in request.body["messages"] if m["role"] == "tool"]
