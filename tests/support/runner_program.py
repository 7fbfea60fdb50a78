"""A small real runner, for each protocol. The last line of its prompt says how to behave."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path


def use_a_metric(server):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    call = {"name": "run_metric", "arguments": {"id": "yanpan/metric/pass_rate"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([server["command"], *server["args"]], **pipes) as process:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            reply = "id" in message and json.loads(process.stdout.readline())
    return json.loads(reply["result"]["content"][0]["text"])


def pieces(prompt, earlier, server):
    match prompt.rpartition("Question: ")[2]:
        case "metric":
            found = use_a_metric(server)
            yield f"{found['rows'][0][1]} [[artifact:{found['result_id']}]]"
        case "crash":
            yield "前半"
            sys.exit("out of cheese")
        case "hang":
            yield f"pid {subprocess.Popen(['sleep', '30']).pid}"
            time.sleep(30)
        case "flood":
            while True:
                yield "x" * 10_000
        case "reach":
            yield json.dumps([sorted(os.environ), Path.cwd().name])
        case "recall":
            yield f"秘密 ×{(earlier + prompt).count('记住秘密')}"
        case question:
            yield from ("你好，", question, f" {prompt.startswith('/') or '@' in prompt}")


def write_slowly(text):
    """With a pause inside its first Chinese character."""
    data = text.encode()
    cut = next((index + 1 for index, byte in enumerate(data[:500]) if byte > 127), 0)
    for part in filter(None, (data[:cut], data[cut:])):
        sys.stdout.buffer.write(part)
        sys.stdout.flush()
        time.sleep(0.01 if cut else 0)


def remembered(folder, session, prompt):
    file = Path(folder, session)
    earlier = file.read_text("utf-8") if file.exists() else ""
    file.write_text(earlier + prompt, "utf-8")
    return earlier


def line(message):
    write_slowly(json.dumps(message, ensure_ascii=False) + "\n")


def command_line(kind, config, *resume):
    prompt, server = sys.stdin.read(), json.loads(Path(config).read_text())["mcpServers"]["yanpan"]
    if kind == "cli-text":
        for text in pieces(prompt, "", server):
            write_slowly(text)
        return
    session, whole = resume[1] if resume else uuid.uuid4().hex, ""
    write_slowly("a banner {\n")
    line({"type": "system", "session_id": session})
    for text in pieces(prompt, remembered(".", session, prompt), server):
        line({"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": text}}})
        whole += text
    line({"type": "assistant", "message": {"content": [{"type": "text", "text": whole}]}})
    line({"type": "result", "result": whole})


def resident(messages, send):
    def update(kind, **fields):
        params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
        send({"jsonrpc": "2.0", "method": "session/update", "params": params})

    def say(text):
        update("agent_message_chunk", content={"type": "text", "text": text})

    for message in messages:
        given, result = message["params"], {}
        if message["method"] == "initialize":
            result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
        elif message["method"] in ("session/new", "session/load"):
            place, session = given, given.get("sessionId") or uuid.uuid4().hex
            result = {"sessionId": session}
            say("a replay")
        elif message["method"] == "session/prompt":
            prompt, result = given["prompt"][0]["text"], {"stopReason": "end_turn"}
            update("some_future_kind")
            if prompt.endswith("permit"):
                options = [
                    {"optionId": k, "kind": k}
                    for k in ("allow_always", "allow_once", "reject_once")
                ]
                update("tool_call", toolCallId="c", title="rm notes")
                params = {"toolCall": {"toolCallId": "c"}, "options": options}
                send(
                    {
                        "jsonrpc": "2.0",
                        "id": "p",
                        "method": "session/request_permission",
                        "params": params,
                    }
                )
                say(next(messages)["result"]["outcome"]["optionId"])
            else:
                for text in pieces(
                    prompt, remembered(place["cwd"], session, prompt), place["mcpServers"][0]
                ):
                    say(text)
        if "id" in message:
            send({"jsonrpc": "2.0", "id": message["id"], "result": result})


if __name__ == "__main__":
    if sys.argv[1] == "acp":
        write_slowly("a banner {\n")
        resident(map(json.loads, sys.stdin), line)
    elif sys.argv[1] == "websocket":
        from websockets.sync.server import serve

        def talk(socket):
            try:
                resident(map(json.loads, socket), lambda message: socket.send(json.dumps(message)))
            finally:
                socket.close()

        with serve(talk, "127.0.0.1", 0) as listener:
            print(listener.socket.getsockname()[1], flush=True)
            listener.serve_forever()
    else:
        command_line(*sys.argv[1:])
