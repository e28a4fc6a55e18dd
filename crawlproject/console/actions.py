"""What the console's forms do. Each answers with a redirect to a page, which says what came of it."""

from __future__ import annotations

import shlex

from flask import Blueprint, flash, redirect, request
from werkzeug.wrappers import Response

from crawlproject.console.backend import Backend
from crawlproject.console.live import Snapshot
from crawlproject.console.rendering import page_url, this_page
from crawlproject.crawldb.steering import SETTABLE
from crawlproject.errors import CrawlError
from crawlproject.report.templating import clip
from crawlproject.run.steering import shown
from crawlproject.terminal import counted

_DONE = {"pause": "Paused.", "resume": "Resumed.", "stop": "The run stops once the responses under way are stored."}


class Actions:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def blueprint(self) -> Blueprint:
        routes = Blueprint("actions", __name__)
        routes.post("/crawls/<path:name>/<any(pause, resume, stop):command>")(self.command)
        for view in (self.set, self.exclude, self.accept, self.undo):
            routes.post(f"/crawls/<path:name>/{view.__name__}")(view)
        routes.register_error_handler(CrawlError, lambda error: _back(str(error), "bad"))
        return routes

    def command(self, name: str, command: str) -> Response:
        self._backend.command(self._backend.crawl(name), command)
        return _back(_DONE[command])

    def set(self, name: str) -> Response:
        """Only what was edited is set, since a value that is set overrules the profile from then on."""
        form, host = request.form, request.form.get("host")
        if form.get("reset"):
            workers = self._backend.set_options(self._backend.crawl(name), {"delay": "none"}, host)
            return _back(f"{host} has the crawl's delay again. {_holds(workers)}")
        edited = {option: form[option] for option in SETTABLE if form.get(option) != form.get(f"was_{option}")}
        if not edited:
            return _back("Nothing was changed.")
        workers = self._backend.set_options(self._backend.crawl(name), edited, host)
        values = ", ".join(f"{option} = {shown(value or None)}" for option, value in edited.items())
        return _back(f"Set {values}{f' on {host}' if host else ''}. {_holds(workers)}")

    def exclude(self, name: str) -> Response:
        """Adds a pattern, or takes one away."""
        crawl, added, removed = self._backend.crawl(name), request.form.get("add"), request.form.get("remove")
        patterns = [each for each in Snapshot(crawl, self._backend).options.exclude if each not in (added, removed)]
        workers = self._backend.set_options(crawl, {"exclude": [*patterns, added] if added else patterns}, None)
        done = f"Excluded {added}" if added else f"No longer excluded: {removed}"
        return _back(f"{done}. {_holds(workers)}", page=page_url("settings"))

    def accept(self, name: str) -> Response:
        crawl, host = self._backend.crawl(name), request.form["host"]
        self._backend.accept_changes(crawl, host)
        if crawl.workers.running():
            return _back(f"What {host} answers from now on is believed. The run asks it again.")
        return _back(
            f"What {host} answers from now on is believed. Its documents stay as they are until you run the crawl "
            f"again: crawlproject run --crawl {shlex.quote(name)}"
        )

    def undo(self, name: str) -> Response:
        tally = self._backend.undo(self._backend.crawl(name), request.form["run"])
        said = [
            f"Put back {counted(tally.restored, 'document')}. Their URLs are due, so mend the site or the options "
            "before the next run. `crawlproject index` brings search servers and outputs into line."
        ]
        if tally.kept_out:
            said.append(f"{tally.kept_out:,} stay out, because of robots.txt, noindex or the crawl's rules.")
        if tally.missing:
            said.append(f"{tally.missing:,} could not be put back, since their versions are not kept.")
        return _back(" ".join(said), "bad" if tally.missing else "good")


def _holds(workers: int) -> str:
    return f"That holds on {counted(workers, 'worker')}." if workers else "The next run uses that."


def _back(message: str, tone: str = "good", page: str | None = None) -> Response:
    flash(clip(message, 500), tone)  # it travels in the cookie
    return redirect(page or this_page(), 303)
