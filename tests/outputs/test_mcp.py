"""`mcp`, through the SDK's own client."""

import asyncio
import re

import mcp
from outputs.embedder import manual
from product import BIN

from fixtures.witness import Reply, page, prose


def test_an_assistant_searches_reads_and_asks_what_changed(product, site):
    paragraphs = [f"{prose(str(number))}." for number in range(60)]
    site["/"], site["/pump"] = page("/pump", "/long", "/reserved"), manual()
    site["/long"] = Reply("<main><h1>Long</h1>" + "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs))
    site["/reserved"] = Reply(f"<p>Quarrendon's housing. {prose('r')}", headers={"Content-Signal": "ai-input=no"})
    product.crawl(site.url())
    site["/pump"] = manual(oil="every month")
    product.crawl(site.url(), refresh="true")
    site.hits.clear()

    async def converse(client):
        async def ask(tool, is_error=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error == is_error, result.content
            return result.content[0].text

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {
            "crawls",
            "search",
            "read",
            "changes",
        }
        assert (await ask("crawls")).startswith(f"- {product.name}: ")
        assert "`crawls`" in await ask("search", True, query="pump", crawl="another")

        found = await ask("search", query="When do I drain the housing?", limit=1)
        assert (site.url("/pump#frost") in found, "first frost" in found, "offset=1" in found) == (True, True, True)
        reserved = await ask("search", query="housing") + await ask("read", url=site.url("/reserved"))
        assert (reserved.count("withheld"), "Quarrendon" in reserved) == (2, False)

        for url, section in (("/pump#oil", None), ("/pump", "oil"), ("/pump#frost", "OIL")):
            part = await ask("read", url=site.url(url), section=section)
            assert ("every month" in part, "frost" in part) == (True, False)
        assert "Pump | Oil | Frost" in await ask("read", True, url=site.url("/pump"), section="fuel")
        assert "No document" in await ask("read", True, url=site.url("/unknown"))
        parts = [await ask("read", url=site.url("/long"))]
        while more := re.search(r"offset=(\d+)", parts[-1]):
            parts.append(await ask("read", url=site.url("/long"), offset=int(more[1])))
        assert max(map(len, parts)) < 13_000
        assert {"".join(parts).count(paragraph) for paragraph in paragraphs} == {1}

        changed = await ask("changes")
        assert (site.url("/pump") in changed, "+Change the oil every month" in changed) == (True, True)
        assert (await ask("changes", since="1d")).count("- new") == 4
        assert "Expected a time" in await ask("changes", True, since="soon")

    async def connect():
        arguments = ["mcp", "--crawl", product.name]
        server = mcp.StdioServerParameters(command=str(BIN / "crawlproject"), args=arguments, env=product.env)
        async with mcp.Client(server) as client:
            await converse(client)

    asyncio.run(connect())
    assert site.hits == []
