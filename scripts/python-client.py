"""The stock Python MCP client: logs in to the URL given, printing the link and reading the redirect, then calls a tool."""

import asyncio
import sys
from urllib.parse import parse_qs, urlparse

import httpx
from mcp import ClientSession
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata


class Memory:
    tokens = None
    client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def show(link):
    print(link, flush=True)


async def read_redirect():
    query = parse_qs(urlparse(await asyncio.to_thread(input)).query)
    return query["code"][0], query["state"][0]


async def main(url):
    metadata = OAuthClientMetadata(client_name="Python SDK", redirect_uris=["http://127.0.0.1:1/callback"])
    login = OAuthClientProvider(url, metadata, Memory(), show, read_redirect)
    async with (
        httpx.AsyncClient(auth=login, timeout=60) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        result = await session.call_tool("demo_echo", {"text": "hello from Python"})
        print(result.content[0].text)


asyncio.run(main(sys.argv[1]))
