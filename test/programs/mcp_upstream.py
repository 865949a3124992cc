"""A server on the Python MCP SDK, 1.x or 2.x. Arguments: the transport and, for HTTP, the port."""

import sys
from importlib.metadata import version
from typing import Annotated

from pydantic import BaseModel

transport, *port = sys.argv[1:]
address = {"host": "127.0.0.1", "port": int(port[0])} if port else {}


class Guest(BaseModel):
    name: str


if version("mcp").startswith("1."):
    from mcp.server.fastmcp import Context, FastMCP

    server, options = FastMCP("python", **address), {}

    @server.tool()
    async def greet(ctx: Context) -> str:
        return f"Hello, {(await ctx.elicit('Who?', Guest)).data.name}"

else:
    from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve

    server, options = MCPServer("python"), address

    def ask() -> Elicit[Guest]:
        return Elicit("Who?", Guest)

    @server.tool()
    def greet(guest: Annotated[Guest, Resolve(ask)]) -> str:
        return f"Hello, {guest.name}"


@server.tool()
async def add(a: int, b: int, ctx: Context) -> int:
    await ctx.report_progress(1, 1)
    return a + b


@server.resource("note://first")
def note() -> str:
    return "Première note"


server.run(transport, **options)
