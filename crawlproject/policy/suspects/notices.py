"""Pages that say that they are not the page that was asked for: bot checks, sign-in forms, outages and soft 404s.

Each must be short, and must say so in its title or first lines. An article on one of these subjects is neither.
"""

from __future__ import annotations

import re
from urllib.parse import unquote

from crawlproject.model import Capture, Page
from crawlproject.policy.accounts import password_fields
from crawlproject.policy.text import words_of
from crawlproject.policy.urls import target_of

_NOTICE_WORDS = 80
_FORM_WORDS = 150
_BARE_FORM_WORDS = 25
_LONGEST = 2000  # characters; past this the words need not be counted
_MARKUP_BYTES = 512 * 1024
_HEADLINE_LENGTH = 150

_TITLE_PARTS = re.compile(r"\s+[-–—·•»]+\s+|\s*(?:\||::)\s*").split
_SIGN_IN = re.compile(
    r"(?:please )?(?:(?:user |staff |member )?(?:log|sign) ?(?:in|on)|authentication|authori[sz]ation)"
    r"(?: (?:is )?required| page| to .{1,60}| with .{1,40})?|single sign on"
    r"|(?:your )?session (?:has )?(?:expired|timed out)"
    r"|you (?:must|need to|have to) (?:be )?(?:log|sign)(?:ged|ed)? ?in.{0,60}"
    r"|anmelden|anmeldung(?: erforderlich)?|se connecter|connexion(?: nécessaire| requise)?|iniciar sesión|accedi"
    r"|inloggen|iniciar sessão|logga in|zaloguj się|войти|ログイン|登录|登入|로그인"
).fullmatch
_CHALLENGE = re.compile(
    r"^just a moment$|^attention required$|^(?:human|bot|security) (?:verification|check)$|^one more step$"
    r"|(?:checking|verify|verifying|confirm|prove|sure)(?: that| if)? you(?: are| re) (?:a )?(?:human|not a (?:ro)?bot)"
    r"|^checking your browser|^are you a (?:ro)?bot$|^are you (?:a )?human$|^pardon our interruption"
).search
# Only interstitials have these. The same vendors put other scripts and widgets on ordinary pages.
_CHALLENGE_MARKUP = re.compile(
    rb"window\._cf_chl_opt|id=[\"']anubis_challenge|captcha-delivery\.com/|id=[\"']px-captcha|window\.gokuProps"
    rb"|Incapsula incident ID|/\.well-known/ddos-guard/js-challenge|sucuri_cloudproxy_js|/\.well-known/sgcaptcha/"
).search
_CHALLENGE_HEADERS = ("cf-mitigated", "x-vercel-mitigated", "x-amzn-waf-action")
_OUTAGE = re.compile(
    r"(?:down|closed|offline|unavailable) for (?:\w+ )?maintenance|(?:under|undergoing) (?:\w+ )?maintenance"
    r"|^(?:scheduled |site )?maintenance(?: mode| in progress)?$|\bbe (?:right )?back (?:soon|shortly)|\bbe right back$"
    r"|temporarily (?:unavailable|offline|down|blocked)|^(?:503 )?service unavailable$|too many requests"
    r"|^rate limit(?:ed| exceeded)$|^(?:please )?slow down$|try again (?:later|shortly|in a \w+(?: minutes)?)$"
    r"|^access denied$|^error establishing a database connection$|^database error$"
    r"|^wartungsarbeiten$|^wartungsmodus$|\ben maintenance$|\ben mantenimiento$|\bin manutenzione$|\bem manutenção$"
    r"|технические работы|メンテナンス中|维护中"
).search
_THING = r"(?:the |this |that )?(?:requested )?(?:page|file|article|product|content|document|resource|item|post|url)"
_NOT_FOUND = re.compile(
    r"(?:(?:oops|whoops|sorry|we re sorry|uh oh|http|error|fehler|erreur|errore|erro|ошибка|404|410) ?)*"
    rf"(?:404|(?:{_THING} )?(?:was )?not found|nothing (?:was )?found|no such page"
    rf"|{_THING}(?: you \w+(?: looking for| for)?)? (?:(?:can ?(?:no)?t|could ?n ?o?t) be found|does ?n ?o?t exist)"
    rf"|we (?:can ?(?:no)?t|could ?n ?o?t) find {_THING}.{{0,30}}"
    r"|(?:seite )?(?:wurde )?nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada|pagina non trovata"
    r"|página não encontrada|pagina niet gevonden|sidan hittades inte|nie znaleziono strony|страница не найдена"
    r"|ページが見つかりません(?:でした)?|页面不存在|页面未找到|找不到页面|페이지를 찾을 수 없습니다)(?: (?:error|404))*"
).fullmatch
_NOT_A_WORD = re.compile(r"[\W_]+").sub
_TELLING_LENGTH = 5  # a shorter word in a URL says nothing of its subject


def is_sign_in_page(page: Page, markup: bytes) -> bool:
    """Is signing in all that it offers? A page of its own with a password field in the margin is not one."""
    if not _is_short(page, _FORM_WORDS):
        return False
    says_so = any(map(_SIGN_IN, _headlines(page)))
    if password_fields(markup):
        return says_so or _is_short(page, _BARE_FORM_WORDS)
    return says_so and _is_short(page, _NOTICE_WORDS // 2)


def is_challenge(page: Page, markup: bytes) -> bool:
    """Is it a bot check?"""
    if not _is_short(page, _NOTICE_WORDS):
        return False
    says_so = any(_CHALLENGE(line) and not _is_subject(line, page.url) for line in _headlines(page))
    return says_so or _CHALLENGE_MARKUP(markup, 0, _MARKUP_BYTES) is not None


def declares_challenge(capture: Capture) -> bool:
    """Is it a bot check, by its headers or by the markup of an error?"""
    for name, value in capture.headers:
        if name.lower() in _CHALLENGE_HEADERS and value.lower() in ("challenge", "captcha"):
            return True
    return capture.status >= 400 and bool(challenge_markup(capture.body))


def challenge_markup(body: bytes) -> bytes:
    """The part that shows it to be a bot check, if any does."""
    found = _CHALLENGE_MARKUP(body, 0, _MARKUP_BYTES)
    return found[0] if found else b""


def is_outage_notice(page: Page) -> bool:
    """Does it say that the site is down, or that we ask too much?"""
    return _is_short(page, _NOTICE_WORDS) and any(
        _OUTAGE(line) and not _is_subject(line, page.url) for line in _headlines(page)
    )


def is_soft_404(page: Page, is_redirect_target: bool = False) -> bool:
    """Does it only say "not found"? `/errors/404` may be a page on that subject, unless the site redirects to it."""
    if not _is_short(page, _NOTICE_WORDS):
        return False
    return any(_NOT_FOUND(line) and (is_redirect_target or not _names_the_error(page.url)) for line in _headlines(page))


def _names_the_error(url: str) -> bool:
    return re.search(r"(?<!\d)404(?!\d)|not[\W_]?found", unquote(target_of(url)), re.I) is not None and bool(
        re.search(r"error|status|http|code|found", target_of(url), re.I)
    )


def _is_subject(line: str, url: str) -> bool:
    """A page at `/docs/maintenance-mode` may well have that title."""
    telling = {word for word in line.split() if len(word) >= _TELLING_LENGTH or word.isdigit()}
    return not telling.isdisjoint(words_of(unquote(target_of(url))))


def _is_short(page: Page, most_words: int) -> bool:
    content = page.content
    if not page.readable or "html" not in page.content_type or len(content) > _LONGEST:
        return False
    return len(content.split(None, most_words)) <= most_words and (
        content.isascii() or len(words_of(content)) <= most_words
    )


def _headlines(page: Page) -> list[str]:
    """The parts of its title, its headline, its first line and sentence: in lower case, without punctuation."""
    first = page.content.lstrip().partition("\n")[0]
    lines = [*_TITLE_PARTS(page.title[:_HEADLINE_LENGTH]), page.headline or "", first, first.partition(". ")[0]]
    return [_NOT_A_WORD(" ", line.lower()).strip() for line in dict.fromkeys(lines) if len(line) <= _HEADLINE_LENGTH]
