"""Tools as an MCP server on stdio.

Run with a socket's path, it passes each call to the turn that listens there. It needs no Django,
so that a runner can start it with no secret.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

Json = dict[str, Any]


async def serve(tools: list[Json], call: Callable[[str, Json], Awaitable[Json]]) -> None:
    async def list_tools(_context: Any, _request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=t["name"], description=t["description"], input_schema=t["parameters"]
                )
                for t in tools
            ]
        )

    async def call_tool(_context: Any, request: Any) -> types.CallToolResult:
        result = await call(request.name, request.arguments or {})
        text = types.TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], is_error="error" in result)

    server: Server[Any] = Server("yanpan", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def _relay(path: str) -> None:
    async def call(name: str, arguments: Json) -> Json:
        reader, writer = await asyncio.open_unix_connection(path)
        writer.write(json.dumps([name, arguments]).encode() + b"\n")
        try:
            return json.loads(await reader.read())
        finally:
            writer.close()

    await serve((await call("", {}))["tools"], call)


if __name__ == "__main__":
    asyncio.run(_relay(sys.argv[1]))
