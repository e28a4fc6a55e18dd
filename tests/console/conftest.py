import json
import socket
from http.client import HTTPConnection

import pytest
from product import BIN, eventually

from crawlproject.render.chromium import find_chromium


class Console:
    """`crawlproject serve`, as a program sees it."""

    token = "a-token-for-tests"

    def __init__(self, product):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        product.env["CRAWLPROJECT_TOKEN"] = self.token
        self.job = product.spawn([BIN / "crawlproject", "serve", "--port", self.port])
        eventually(lambda: "Open that link" in self.job.err or self.job.code is not None)

    def request(self, path, method="GET", body=None, headers=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=90)
        connection.request(
            method, path, body, {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        )
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        connection.close()
        return answer

    def json(self, path, body=None):
        answer = self.request(path, "GET" if body is None else "POST", None if body is None else json.dumps(body))
        return answer.status, json.loads(answer.text)


@pytest.fixture(scope="session")
def serve():
    return Console


@pytest.fixture
def console(product):
    console = Console(product)
    yield console
    assert "Traceback" not in console.job.err, console.job.err[-3000:]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def tab(browser, console):
    """Chromium, signed in. A script's error or a breach of the content security policy fails the test."""
    tab, faults = browser.new_page(base_url=console.origin), []
    tab.set_default_timeout(60_000)
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    tab.on("request", lambda sent: sent.url.startswith((console.origin, "data:")) or faults.append(sent.url))
    tab.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message))
    tab.goto(f"/?token={console.token}")
    yield tab
    tab.close()
    assert faults == []
