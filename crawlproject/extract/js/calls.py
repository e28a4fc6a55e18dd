"""What a call does with a text that it is given."""

from __future__ import annotations

import re

from crawlproject.extract.js import uses
from crawlproject.extract.js.folding import Folding
from crawlproject.extract.js.names import Names
from crawlproject.extract.js.shapes import Evidence
from crawlproject.extract.js.syntax import FUNCTIONS, Place
from crawlproject.extract.js.uses import METHODS, Use, by_method, method_in, method_named
from crawlproject.model import Role

_FETCHERS = {"fetch", "$fetch", "ofetch", "useFetch", "Request", "ajax", "axios", "ky", "$http"}
_CLIENTS = {"$", "jQuery", "axios", "$axios", "ky", "$http", "http", "httpClient", "superagent"}
_WINDOWS = {"window", "self", "top", "parent", "globalThis"}
_FIXED = {
    "importScripts": Use(Role.SCRIPT),  # a worker's base is the worker
    "Worker": Use(Role.SCRIPT, worker=True),
    "SharedWorker": Use(Role.SCRIPT, worker=True),
    "getScript": Use(Role.SCRIPT),
    "loadScript": Use(Role.SCRIPT, Evidence.NAMED),
    "getJSON": by_method("GET"),
    "useSWR": by_method("GET", Evidence.NAMED),
    "sendBeacon": by_method("POST"),
    "Audio": Use(Role.ASSET),
    # Requests that never end.
    "EventSource": Use(Role.ASSET),
    "WebSocket": None,
}
_NOT_FOR_URLS = {
    "split", "join", "replace", "replaceAll", "indexOf", "lastIndexOf", "includes", "startsWith", "endsWith", "match",
    "matchAll", "search", "test", "exec", "localeCompare", "padStart", "padEnd", "RegExp", "require", "define",
    "querySelector", "querySelectorAll", "evaluate", "selectNodes", "selectSingleNode", "closest", "matches", "is",
    "has", "hasOwnProperty", "Symbol", "for", "Error", "TypeError", "RangeError", "SyntaxError", "mkdir", "mkdirTree",
    "mkdev", "symlink", "chdir", "mount", "readFileSync", "existsSync", "matchPath", "useMatch", "createElementNS",
    "use", "URL", "createWebHistory", "createWebHashHistory", "io", "__webpack_require__",
}  # fmt: skip
_VERBS = {"post": "POST", "put": "PUT", "patch": "PATCH", "delete": "DELETE", "del": "DELETE", "destroy": "DELETE"}
_READING = {"get", "load", "fetch", "open", "show", "view", "go", "goto", "render", "read"}
_ROUTER = re.compile(r"(?:router|history|navigation)$", re.I).search
_MOST_ARGUMENTS = 8


def use_as_argument(names: Names, call: Place, argument: Place) -> Use | None:
    callee = call.callee()
    if callee is None or argument.parent is None or argument.parent.node.named_child_count > _MOST_ARGUMENTS:
        return uses.GUESS
    arguments = call.arguments()
    index = next((n for n, other in enumerate(arguments) if other.node == argument.node), -1)
    name, owner = callee.key, callee.field("object")
    holder = owner.key if owner else ""
    if callee.kind == "import":
        return uses.IMPORT if index == 0 else None
    if name in _FIXED:
        return _FIXED[name] if index == 0 or name == "importScripts" else None
    if index == 0 and ((holder, name) == ("serviceWorker", "register") or (name == "addModule" and "orklet" in holder)):
        return _FIXED["Worker"]
    if name in ("assign", "replace") and holder == "location":
        return uses.NAVIGATION
    if name in ("push", "replace", "navigate", "navigateByUrl") and _ROUTER(holder):
        return Use(Role.PAGE, Evidence.NAMED)
    if name in ("pushState", "replaceState"):
        return uses.NAMED if index == 2 else None
    if name in ("setAttribute", "attr", "prop") and index == 1:
        return uses.use_as_attribute(names, arguments[0].key, owner)
    if name == "open":
        return _opened(names, owner, arguments, index)
    if name in _NOT_FOR_URLS or holder == "console":
        return None
    use = _requested(names, callee, arguments, index)
    return use._replace(prefix=_base_url(names, callee) or "") if use is not uses.GUESS else use


def use_as_option(names: Names, call: Place, options: Place) -> Use | None:
    """For the `url` in `client({url})`. None if the callee is no known client."""
    callee = call.callee()
    if callee is None or not (callee.key in _FETCHERS or callee.key == "request" or _is_client(names, callee)):
        return None
    default = _verb(callee.key) or "GET"
    return by_method(method_in(names, options, default))._replace(prefix=_base_url(names, callee) or "")


def _opened(names: Names, owner: Place | None, arguments: list[Place], index: int) -> Use | None:
    """XMLHttpRequest's `open(method, url)`, or the window's `open(url, target)`."""
    if owner and owner.key in _WINDOWS:
        return uses.NAVIGATION if index == 0 else None
    if index == 1:
        method = method_named(names, arguments[0])
        return by_method(method, Evidence.NAMED if method == uses.UNKNOWN_METHOD else Evidence.USED)
    return None if index else uses.GUESS if owner else Use(Role.PAGE, Evidence.NAMED)


def _requested(names: Names, callee: Place, arguments: list[Place], index: int) -> Use:
    name, rest = callee.key, arguments[index + 1 :]
    known = index == 0 and _is_client(names, callee)
    if index == 0 and (name in _FETCHERS or (known and name not in ("get", "head") and not _verb(name))):
        sure = known or callee.kind == "identifier" or callee.brief.removesuffix(".fetch") in _WINDOWS
        if arguments[0].key.upper() not in METHODS:
            method = method_in(names, rest[0], "GET") if rest else "GET"
            return by_method(method, Evidence.USED if sure else Evidence.NAMED)
    evidence = Evidence.USED if known else Evidence.NONE
    if verb := _verb(name):
        return by_method(verb, evidence)
    for other in arguments:  # request("POST", url), send(url, {method: "PUT"})
        method = other.key.upper() if other.kind == "string" else None
        method = method_in(names, other, None) if other.kind == "object" else method
        if method in METHODS or method == uses.UNKNOWN_METHOD:
            return by_method(method, Evidence.NAMED)
    if index == 0 and name == "load" and callee.brief.endswith(").load"):  # jQuery posts when given an object
        return by_method("POST" if rest and rest[0].kind == "object" else "GET", Evidence.NAMED)
    if index == 0 and name in ("get", "$get", "head"):
        defines_route = not known and bool(rest) and rest[-1].kind in FUNCTIONS
        return uses.NAMED if defines_route else by_method("GET", evidence)
    return uses.GUESS


def _verb(name: str) -> str | None:
    """The method in `post`, `postJSON` or `apiDelete`, but not in `getPost`."""
    words = uses.words_of(name)
    if not words or words[0] in _READING or name == "postMessage":
        return None
    return _VERBS.get(words[0]) or _VERBS.get(words[-1])


def _is_client(names: Names, callee: Place) -> bool:
    owner = callee.field("object")
    if owner and callee.key not in ("get", "head", "request", "ajax") and not _verb(callee.key):
        return False
    if owner and owner.brief == "$" and (binding := names.binding(owner)):  # minifiers give this name to anything
        start, end = (binding.value or binding.scope).node.byte_range
        return any(b"jquery" in owner.source[max(at - 40, 0) : at + 40].lower() for at in (start, end))
    return (owner is not None and owner.key in _CLIENTS) or _base_url(names, callee) is not None


def _base_url(names: Names, callee: Place) -> str | None:
    """That of `client = axios.create({baseURL})` or `axios.defaults.baseURL = …`, for `client.get` or `client`."""
    client = callee.field("object") or callee
    if client.brief == "axios":
        value = names.assigned_to("axios.defaults.baseURL")
    else:
        made = names.meaning(client)
        maker = made.callee() if made.kind == "call_expression" else None
        options = made.arguments() if maker and maker.key in ("create", "extend") else []
        members = names.members(options[0]) if options and options[0].kind == "object" else {}
        value = members.get("baseURL") or members.get("prefixUrl")
    return Folding(names).texts(value)[-1].rstrip("/") + "/" if value else None
