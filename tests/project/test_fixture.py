"""The fixture site, and what a person sees while crawling it."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from product import BIN, PROJECT, Product

from fixtures import site as fixture


@pytest.mark.slow
def test_default_options_find_everything_identically_three_times(home, site, foreign):
    fixture.build(site, foreign)
    wanted = {"/", "/app.js", fixture.INJECTED, fixture.MISSING, fixture.BROKEN}
    wanted |= {*fixture.PAGES, *fixture.CHAIN, *fixture.LITERALS, *fixture.LISTED}
    for _ in range(3):
        site.hits.clear()
        Product(home).crawl(site.url(), render=None)
        assert set(site.pages()) == wanted
    assert foreign.hits == []


def test_one_command_serves_it_and_the_summary_says_what_to_do_next(product):
    with subprocess.Popen(
        [sys.executable, "-m", "fixtures", "--port", "0"], cwd=PROJECT, stdout=subprocess.PIPE
    ) as server:
        try:
            seed = server.stdout.readline().split()[1].decode()
            product.forked = False
            result = product.run("run", seed, "--delay", 0, "--render", "off", "--depth", 2, "--crawl", product.name)
            assert b"/robots.txt" in server.stdout.readline()
        finally:
            server.terminate()
    assert (result.code, result.out) == (0, "")
    assert len(result.err.splitlines()) < 15
    for said in ("1 gone", "1 retry", "1 too deep (see --depth)", "1 out of scope", product.env["CRAWLPROJECT_HOME"]):
        assert said in result.err
    assert f"export --crawl {product.name}" in result.err


def test_a_terminal_gets_a_live_line(product, site):
    site.tree(12, pause=0.2)
    leader, follower = pty.openpty()
    argv = [BIN / "crawlproject", "run", site.url(), "--delay", "0", "--render", "off", "--crawl", product.name]
    with subprocess.Popen(argv, env={**product.env, "COLUMNS": "100", "TERM": "xterm"}, stderr=follower):
        os.close(follower)
        shown = b""
        with suppress(OSError):
            while piece := os.read(leader, 4096):
                shown += piece
    os.close(leader)
    lines = re.findall(rb"\r\x1b\[2K(\d+) fetched, \d+ waiting, [\d.]+/s, \d+ error", shown)
    assert len(set(lines)) > 1
