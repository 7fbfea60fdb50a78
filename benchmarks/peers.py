"""A fast loopback target, and the campaign files that play against it."""

import asyncio
import multiprocessing
import socket

from aiohttp import web

CONCURRENCY = 64
REPLY = {"choices": [{"message": {"content": "三个工作日内到账"}, "finish_reason": "stop"}]}
VERDICT = {
    "choices": [
        {"message": {"content": '{"reason": "好", "passed": true}'}, "finish_reason": "stop"}
    ]
}


def _serve(listener: socket.socket) -> None:
    async def chat(request: web.Request) -> web.Response:
        model = (await request.json())["model"]
        if model == "judge":
            return web.json_response(VERDICT)
        if int(model):
            await asyncio.sleep(int(model) / 1000)
        return web.json_response(REPLY)

    application = web.Application()
    application.router.add_post("/v1/chat/completions", chat)
    web.run_app(application, sock=listener, print=None, access_log=None)


def start_target() -> str:
    """A request's model is "judge", or the milliseconds to wait before the reply."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    multiprocessing.Process(target=_serve, args=[listener], daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


def campaign_file(
    url: str,
    *,
    cases: int,
    delay: int = 0,
    scenarios: int = 1,
    turns: int = 1,
    check: str = "contains: 三个工作日",
) -> str:
    """`cases` is for each scenario."""
    head = f"name: b\nconcurrency: {CONCURRENCY}\ntarget: {{base_url: '{url}', model: {delay}}}\n"
    case = "  - name: c{0}\n    turns:\n" + "    - user: 问 {0}\n      checks: [{{{1}}}]\n" * turns
    listed = "".join(case.format(number, check) for number in range(cases))
    return f"{head}scenarios:\n" + "".join(
        f"- name: s{n}\n  cases:\n{listed}" for n in range(scenarios)
    )
