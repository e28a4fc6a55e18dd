"""Lets in only those who have the token, and takes changes only from the console's own pages."""

from __future__ import annotations

import secrets
from hashlib import sha256
from urllib.parse import quote, urlencode

from flask import Flask, abort, current_app, redirect, request, session
from werkzeug.wrappers import Response

_READING = ("GET", "HEAD")


def require_token(app: Flask, token: str, port: int) -> None:
    """A browser's cookie is signed with the token, and does not hold it."""
    app.secret_key = sha256(b"crawlproject console " + token.encode()).digest()
    # Browsers share cookies among a host's ports, where other consoles may be.
    app.config.update(SESSION_COOKIE_NAME=f"crawlproject_{port}", SESSION_COOKIE_SAMESITE="Lax")

    def is_token(given: str | None) -> bool:
        return given is not None and secrets.compare_digest(given.strip().encode(), token.encode())

    @app.before_request
    def check() -> Response | None:
        if (header := request.authorization) and header.type == "bearer":
            return None if is_token(header.token) else abort(401, "That is not this console's token.")
        # The form comes first, since the address that it was shown at may hold a wrong token.
        if (given := request.form.get("token", request.args.get("token"))) is not None:
            return _sign_in() if is_token(given) else abort(401, "That is not this console's token.")
        if "form_key" not in session:
            abort(401, "This console needs its token.")
        # A page on another port counts as the same site, so SameSite is not enough.
        given_key = request.form.get("form_key", "").encode()
        if request.method not in _READING and not secrets.compare_digest(given_key, session["form_key"].encode()):
            abort(403, "This request did not come from a page of this console. Reload the page, and try again.")
        return None


def _sign_in() -> Response:
    """The redirect takes the token out of the address bar and the history."""
    session.setdefault("form_key", secrets.token_urlsafe(24))
    query = urlencode([(name, value) for name, value in request.args.items(multi=True) if name != "token"])
    is_page = current_app.url_map.bind("").test(request.path, "GET")  # any other path might name another site
    path = quote(request.path) if is_page else "/"
    return redirect(f"{path}?{query}" if query else path, 303)
