"""Runs in the user's own interpreter, and calls their functions: python host.py FILE.py:NAME...

It needs only the standard library of Python 3.8. docs/code.md describes the lines that it reads.
"""

from __future__ import annotations

import importlib.util
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

_modules: dict[str, Any] = {}
_loops: list[Any] = []


def load(reference: str) -> Callable[..., Any]:
    """Each file once, so that a set-up and a check see the same state as the agent."""
    file, _colon, name = reference.rpartition(":")
    if file not in _modules:
        path = Path(file).absolute()
        stem = path.stem
        sys.path.insert(0, str(path.parent))
        module = sys.modules.get(stem)
        if (
            module is None
            or Path(getattr(module, "__file__", None) or "").resolve() != path.resolve()
        ):
            spec: Any = importlib.util.spec_from_file_location(stem, path)
            module = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(stem, module)
            spec.loader.exec_module(module)
        _modules[file] = module
    return getattr(_modules[file], name)


def called(request: dict[str, Any]) -> Any:
    arguments = [request[key] for key in ("messages", "context", "run") if key in request]
    result = load(request["function"])(*arguments)
    return awaited(result) if hasattr(result, "__await__") else result


def awaited(result: Awaitable[Any]) -> Any:
    if not _loops:  # One for good, since clients keep their connections on it.
        import asyncio

        _loops.append(asyncio.new_event_loop())
        asyncio.set_event_loop(_loops[0])
    return _loops[0].run_until_complete(result)


def answer_to(request: dict[str, Any]) -> dict[str, Any]:
    kind = request["type"]
    try:
        result = called(request)
    except AssertionError as error:
        if kind != "check":
            raise
        return {"passed": False, "reason": str(error) or described(error)}
    if kind not in ("chat", "check"):
        return {}
    key = "reply" if kind == "chat" else "passed"
    answer = dict(result) if isinstance(result, dict) else {key: result}
    return {**answer, "reply": whole(answer["reply"])} if "reply" in answer else answer


def whole(reply: Any) -> Any:
    """A stream is joined. Any other object is refused, or its description would be checked."""

    async def gathered() -> list[Any]:
        return [piece async for piece in reply]

    if isinstance(reply, (Iterator, AsyncIterator)):
        return "".join(reply if isinstance(reply, Iterator) else awaited(gathered()))
    if reply is None or isinstance(reply, (str, int, float, list, dict)):
        return reply
    raise TypeError(f"The reply must be text, and is of type {type(reply).__name__}")


def described(error: BaseException) -> str:
    """With the last line of the user's own files that it passed through."""
    place, step = "", error.__traceback__
    while step:
        file = Path(step.tb_frame.f_code.co_filename)
        if Path.cwd() in file.parents and "-packages" not in str(file) and file != Path(__file__):
            place = f" ({file.name}:{step.tb_lineno})"
        step = step.tb_next
    return f"{type(error).__name__}: {error}{place}"


def plain(value: Any) -> Any:
    """Frameworks return objects, such as a Document or a numpy number."""
    for method in ("model_dump", "item"):
        if callable(convert := getattr(value, method, None)):
            return convert()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, (Iterator, set)):
        return list(value)
    if not hasattr(value, "__dict__"):
        return str(value)
    fields = {name: getattr(value, name, None) for name in dir(value) if name[0] != "_"}
    return {name: field for name, field in fields.items() if not callable(field)}


def main() -> None:
    # The user's prints and input() get other streams, so that they cannot break a line of ours.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[0] = str(Path.cwd())
    references, sys.argv = sys.argv[1:], sys.argv[:1]
    for line in requests:
        request, began = json.loads(line), time.perf_counter()
        try:
            for reference in references if request["type"] == "start" else ():
                load(reference)
            answer = {} if request["type"] == "start" else answer_to(request)
            timing = {"id": request["id"], "latency_ms": (time.perf_counter() - began) * 1000}
            text = json.dumps({**answer, **timing}, default=plain)
        except (Exception, SystemExit) as error:
            text = json.dumps({"id": request["id"], "error": described(error)})
        answers.write(text.encode() + b"\n")
        answers.flush()
    os._exit(0)  # A thread that the user's code left behind must not keep us alive.


if __name__ == "__main__":
    main()
