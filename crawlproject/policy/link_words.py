"""The words by which URLs say what they do, and a URL taken apart into them."""

from __future__ import annotations

import re
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple
from urllib.parse import unquote_plus

from crawlproject.policy.urls import path_and_query


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SIGN_IN = _words("login logon signin")
SIGN_OUT = _words("logout logoff signout signoff")
ACCOUNT_VERBS = SIGN_IN | SIGN_OUT | _words("signup register createaccount lostpassword forgotpassword resetpassword")
#: Seldom anything but a command.
PLAIN_VERBS = _words(
    "edit delete del remove destroy undelete revert rollback purge rename add approve subscribe unsubscribe unwatch "
    "unfollow unlike unlock unprotect unpublish upvote downvote deactivate"
)
#: Also nouns, so `/vote/12` may be a page, though `action=vote` is not.
VERBS = PLAIN_VERBS | _words(
    "vote reply save submit create upload move lock protect restore trash undo buy checkout clear reset cancel toggle "
    "enable disable activate publish reject ban like"
)
#: `action=watch` may show a film, so these need a second sign.
POSSIBLE_VERBS = VERBS | _words(
    "watch follow flag report block spam quote comment share bookmark favorite favourite star rate compare set switch "
    "update new mark confirm send locale currency setlang"
)
#: Software begins the segments of its own commands with these, so that no page can have their name.
RESERVED_STARTS = ("_", "@@", "~")
READING = _words("view show read display get list index sitemap browse download dl attachment dlattach file open how")
REVISIONS = _words("oldid diff rev revision revisions history")
FORMATS = _words("raw diff patch blame annotate")
VIEW_WORDS = REVISIONS | FORMATS | _words("print printable printer printview amp source plain export info backlink")
#: Parameters that reorder or narrow a list, and so can show no item that the plain list lacks.
SORTING = _words("sort sortby sorting order orderby ordering dir direction asc desc facet facets layout limit perpage")

#: Parameters whose value says what to do. The second kind may also name a topic, as in `/help?cmd=delete`.
DISPATCHERS = _words("action act do op task veaction")
POSSIBLE_DISPATCHERS = DISPATCHERS | _words("cmd command mode method func function operation a")
_PAGING = _words(
    "page p pg paged pagenum pageno pagenumber pageindex cpage offset start startindex skip from after before cursor "
    "limitstart pagefrom pageuntil pagetoken nextpagetoken continue seite pagina pag pn pagenr curpage strona "
    "sayfa sida oldal"
)
_NO_NUMBER = _words("per on main landing from return")
LANGUAGE = _words("lang language locale hl lng")
RETURNS = _words("next back return returnto returnurl returnpath redirect redirectto redirecturl destination goto")

_ONLY_LETTERS = bytes(code if chr(code) in ascii_lowercase else ord(" ") for code in range(256))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DIGIT = re.compile(r"\d").search
_SCRIPTS = _words("php asp aspx ashx jsp do action cgi pl cfm")
_LONGEST_WORD = 60


class UrlParts(NamedTuple):
    segments: tuple[str, ...]  # decoded, and the last without its extension
    extension: str
    pairs: tuple[tuple[str, str], ...]  # decoded

    @property
    def is_script(self) -> bool:
        return self.extension in _SCRIPTS

    @property
    def has_named_path(self) -> bool:
        """Does the path say which page this is, as `/` and `/index.php` do not?"""
        return bool(self.segments) and not self.is_script


@lru_cache(256)
def parts_of(url: str) -> UrlParts:
    path, query = path_and_query(url)
    segments = [unquote_plus(segment) for segment in path.split("/") if segment]
    stem, dot, extension = segments[-1].rpartition(".") if segments else ("", "", "")
    if has_extension := bool(stem and dot) and extension.isalnum() and extension[0].isalpha() and len(extension) <= 6:
        segments[-1] = stem
    pairs = (pair.partition("=") for pair in query.replace(";", "&").split("&") if pair)
    return UrlParts(
        tuple(segments),
        extension.lower() if has_extension else "",
        tuple((unquote_plus(name), unquote_plus(value)) for name, _, value in pairs),
    )


def words_in(name: str) -> list[str]:
    """`addToCart`, `add-to-cart` and `ADD_TO_CART` give the same."""
    found = _WORD.findall(name[:_LONGEST_WORD])
    return found if name.islower() else list(map(str.lower, found))


def plain_words(text: str) -> list[str]:
    """The runs of small ASCII letters. This is several times as quick as a pattern."""
    return text.encode("ascii", "replace").translate(_ONLY_LETTERS).decode().split()


def joined(name: str) -> str:
    """`sign_in` and `Sign-In` give `signin`."""
    return name.lower() if _DIGIT(name, 0, _LONGEST_WORD) else "".join(words_in(name))


@lru_cache(1024)
def is_paging(name: str) -> bool:
    """Does a parameter name a page of a list? `offset`, `currentPage` and `PAGEN_1` do, and `per_page` does not."""
    found = words_in(name)
    return joined(name) in _PAGING or found == ["pagen"] or (found[-1:] == ["page"] and _NO_NUMBER.isdisjoint(found))


def account_verb(name: str) -> str | None:
    """In `logout`, `wp-login`, `user.logout` or `Special:UserLogin`, but not in `how-to-log-in`."""
    words = words_in(name)
    while words and words[0] in (
        "wp",
        "user",
        "users",
        "do",
        "account",
        "member",
        "special",
        "auth",
        "admin",
        "service",
    ):
        del words[0]
    verb = "".join(words)
    return verb if verb in ACCOUNT_VERBS else None


def page_names(url: str) -> set[str]:
    """What another URL would hold to say that it is about this page."""
    parts = parts_of(url)
    names = {value for name, value in parts.pairs if value and name.lower() not in POSSIBLE_DISPATCHERS}
    return (names | {parts.segments[-1]} if parts.has_named_path else names) - {"index"}
