"""The one form of a URL, and the parts of it by which a crawl is organised."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from functools import cache, lru_cache
from string import ascii_letters, digits
from urllib.parse import unquote_plus

import can_ada
from xxhash import xxh3_64_hexdigest

from crawlproject import limits

_ESCAPE = re.compile(r"%(?<!%%)(?<!%[0-9a-fA-F]%)[0-9a-fA-F]{2}")  # after a stray `%`, decoding could make a new one
_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid|sessionid)=[^/;]*|/\(S\([a-z0-5]{24}\)\)(?=/)", re.I)
#: Stands where a site has repeated one of our secrets.
MASK = "REDACTED_SECRET"
_NOISY_PAIR = (
    r"(?i:(?:amp;)*(?:(?:utm_\w+|mtm_\w+|pk_(?:campaign|source|medium|kwd)|gclid|gclsrc|gbraid|wbraid|dclid|gad_source"
    r"|gad_campaignid|srsltid|fbclid|msclkid|yclid|ttclid|twclid|li_fat_id|igshid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi"
    r"|__hs(?:tc|sc|fp)|mkt_tok|jsessionid|phpsessid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)(?:[=&]|$)"
    rf"|[\w.-]++={MASK}(?:&|$)"
    r"|(?:sessid|sessionid|session_id)=[0-9a-f]{32,}(?:&|$)))"  # short values of these may name real content
)
_NOISE = re.compile(_NOISY_PAIR).match
# Loose, and only to save time. Starting with one set of characters lets `re` skip all the others.
_NEEDS_CARE = re.compile(
    r"[;#@(.%?&](?:(?<=[;#@(])|(?<=\.)[/:]|(?<=%)(?:[0-9A-F]?[a-f]|2[DE]|3[0-9]|[4-7])"
    rf"|(?<=[?&])(?:$|{_NOISY_PAIR}))"
).search
_ROUTE = re.compile(r"#!?/.").match


def normalize(reference: str, base: str | None = None) -> str | None:
    """Resolve by the WHATWG rules, then drop what names no different page. None unless it is HTTP(S).

    The query keeps its order and spelling, since servers care. Of fragments only `#/route` and `#!/route` stay.
    """
    parsed = _parse(reference, base)
    if parsed is None:
        return None
    url = parsed.href
    if not url.startswith(("http://", "https://")):
        return None
    if not _NEEDS_CARE(url) and url.index("/", 8) <= limits.HOST_LENGTH:
        return url
    name = parsed.hostname.rstrip(".")  # the root's dot names the same host
    if not 0 < len(name) <= limits.HOST_LENGTH:
        return None
    path = _PATH_SESSION.sub("", _respell(parsed.pathname))
    query = _respell(parsed.search)
    if query:
        query = "&".join(pair for pair in query[1:].split("&") if not _NOISE(pair))
    route = parsed.hash if _ROUTE(parsed.hash) else ""
    cleaned = (
        f"{parsed.protocol}//{name}{':' if parsed.port else ''}{parsed.port}{path}{'?' if query else ''}{query}{route}"
    )
    return url if cleaned == url else normalize(cleaned)


def _parse(reference: str, base: str | None) -> can_ada.URL | None:
    try:
        parsed = can_ada.parse(reference) if base is None else can_ada.parse(base) + reference
    except (ValueError, TypeError):  # TypeError: a lone surrogate
        return None
    if "/." in (path := parsed.pathname) or "^" in path:  # this Ada predates the standard's escaping of `^`
        # Ada's short cut leaves the dot segments in `/.well-known/../x`. Backslashes make it take the long way.
        parsed.pathname = path.replace("/", "\\").replace("^", "%5E")
    return parsed


def _respell(part: str) -> str:
    """RFC 3986 §6.2.2."""
    return _ESCAPE.sub(_respell_escape, part) if "%" in part else part


def _respell_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def resolve(reference: str, base: str | None = None) -> str | None:
    """The HTTP(S) URL that a browser would request, with nothing dropped but the fragment and any password."""
    parsed = _parse(reference, base)
    if parsed is None or parsed.protocol not in ("http:", "https:"):
        return None
    parsed.username = parsed.password = ""
    return without_fragment(parsed.href)


# The functions below take a URL that `normalize` or `resolve` returned.


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def without_params(url: str, names: Sequence[str]) -> str:
    """In `names`, `*` is a wildcard."""
    rest, sign, route = url.partition("#")
    path, _, query = rest.partition("?")
    if not (query and names):
        return url
    is_named = _matcher(tuple(names))
    kept = "&".join(pair for pair in query.split("&") if not is_named(unquote_plus(pair.partition("=")[0])))
    return f"{path}{'?' if kept else ''}{kept}{sign}{route}"


@cache
def _matcher(names: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(translate(re.sub(r"[\[?]", r"[\g<0>]", name)) for name in names)).match


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def target_of(url: str) -> str:
    """The path and query."""
    return without_fragment(url[url.index("/", 8) :])


def path_of(url: str) -> str:
    return target_of(url).partition("?")[0]


def authority_of(url: str) -> str:
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    return without_port(authority_of(url))


def without_port(authority: str) -> str:
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def site_of(url: str) -> str:
    """What `scope=host` compares: `www.` and the scheme make no difference, and a port does."""
    return url.split("/", 3)[2].removeprefix("www.")


def host_of(url: str) -> str:
    """The unit of politeness and ownership: a name without `www.` or port."""
    return _host_in(url.split("/", 3)[2])


@lru_cache(4096)
def _host_in(authority: str) -> str:
    return without_port(authority.removeprefix("www.")).removesuffix(".")


def key_of(url: str, variant: str = "") -> str:
    """The URL's key in the store. It starts with the host, so that a host's rows lie together."""
    return f"{host_of(url)} {xxh3_64_hexdigest((url + variant).encode())}"


def path_and_query(url: str) -> tuple[str, str]:
    """A route counts as part of the path."""
    target, _, route = url[url.index("/", 8) :].partition("#")
    path, _, query = target.partition("?")
    route, _, route_query = route.partition("?")
    return path + route, query or route_query
