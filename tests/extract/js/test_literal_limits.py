"""The finder as its callers see it: merging, caching, and input that is meant to break it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproject.extract.js import literals
from crawlproject.extract.js.literals import LiteralFinder
from crawlproject.extract.js.merging import merged
from crawlproject.model import Link, Role, Script, Via
from crawlproject.policy.urls import normalize

PAGE = "https://s.test/shop/"


def links_of(source, links=(), finder=None, url="https://cdn.test/js/app.js", base=PAGE):
    return merged(links, (finder or LiteralFinder()).find([Script(source, url, base)]))


def test_a_url_keeps_its_highest_role_and_the_markups_anchor():
    markup = [Link("https://s.test/a", "A"), Link("https://s.test/b", via=Via.ASSET, role=Role.ASSET)]
    assert links_of("axios.post('/a'); fetch('/b')", markup) == [
        markup[0],
        Link("https://s.test/b", via=Via.JS, role=Role.PAGE, method="GET"),
    ]


def test_an_import_carries_the_pages_base_on_and_a_worker_is_its_own_base():
    assert {link.url: link.base for link in links_of("import './a.js'; new Worker('/w.js')")} == {
        "https://cdn.test/js/a.js": PAGE,
        "https://s.test/w.js": "https://s.test/w.js",
    }


@pytest.fixture
def analysed(monkeypatch):
    sources, find = [], literals.find_mentions
    monkeypatch.setattr(literals, "find_mentions", lambda source: sources.append(source) or find(source))
    return sources


def test_a_repeated_script_is_analysed_once_and_resolved_for_each_page(analysed):
    finder = LiteralFinder()
    urls = [links_of("fetch('data')", finder=finder, base=f"https://s.test/{n}/")[0].url for n in range(3)]
    assert urls == [f"https://s.test/{n}/data" for n in range(3)]
    assert len(analysed) == 1


def test_the_cache_forgets_what_was_used_longest_ago(analysed, monkeypatch):
    monkeypatch.setattr(literals, "_CACHE_BYTES", 2000)
    finder = LiteralFinder()
    for n in [*range(20), 0]:
        links_of("fetch('/common')", finder=finder)
        links_of(f"fetch('/{n}')", finder=finder)
    assert (analysed.count(b"fetch('/common')"), analysed.count(b"fetch('/0')")) == (1, 2)


def test_a_script_that_is_read_in_pieces_gives_the_same_links():
    source = "".join(f"function f{n}(a){{if(a){{a.x='a, b'}};return fetch('/p{n}')}};" for n in range(300))
    scripts = [Script(source, PAGE, PAGE)]
    assert [link.url for link in LiteralFinder().find(scripts, 1000)] == [f"https://s.test/p{n}" for n in range(300)]


N = 5000
AWKWARD = {
    "long sum": "x = " + "+".join(["'/a'"] * N),
    "deep sum": "x = " + "'/a'+(" * N + "1" + ")" * N,
    "deep arrays": "x = " + "[" * N + "'/a'" + "]" * N,
    "deep functions": "x = " + "function(){" * N + "fetch(a)" + "}" * N,
    "deep calls": "fetch(x," + "f({...g(" * N + ")})" * N + ")",
    "deep templates": "x = " + "`/a${" * N + "1" + "}`" * N,
    "long member": "fetch(a" + ".b" * N + ")",
    "long concat": "fetch('/a'" + ".concat('b')" * N + ")",
    "chain of names": "var a0='/a'," + ",".join(f"a{n + 1}=a{n}" for n in range(N)) + f"; fetch(a{N})",
    "doubling": "const a0='/aa'," + ",".join(f"a{n + 1}=a{n}+a{n}" for n in range(60)) + "; fetch(a60)",
    "many choices": "fetch('/a'" + "+(x?'b':'c')" * 200 + ")",
    "cycles": "var a = b + '/x', b = a, o = {p: o.p}, m = {...m}; fetch(a); fetch(o.p.p, m)",
    "recursion": "function f(u) { f(u + '/a'); f(u) } f('/a'); const g = () => '/b' + g(); fetch(g())",
    "holes": "x = '/" + "{" * N + "'; y = '/" + "a/" * N + " '",
    "bad characters": "fetch('/\\ud800\\u{110000}\\u{fffff}\\0\ud800\x01\x02'); fetch('http://[')",
}


@pytest.mark.parametrize("form", AWKWARD)
def test_awkward_code_does_not_hide_the_rest(form):
    assert "https://s.test/real" in [link.url for link in links_of(f"fetch('/real');\n{AWKWARD[form]}")]


TOKENS = [
    'fetch(', '$.ajax(', 'x.open(', 'axios.post(', 'import(', 'new', 'URL(', '.concat(', '.join(', 'const', 'var',
    'function', 'return', 'class', 'this.', 'url:', 'path:', 'method:', 'children:', 'location', '.href=', '.src=',
    'n.u=', "'/a'", '"./b.js"', '".js"', "'POST'", '`/c${', '}`', 'a', 'b', 'a.b', '[a]', '...', '=>', '(', ')', '[',
    ']', '{', '}', ',', ';', '+', '+=', '=', '?', ':', '||', "'", '"', '`', '\\', '/', '\n',
]  # fmt: skip


@settings(max_examples=200)
@given(st.lists(st.sampled_from(TOKENS) | st.text(max_size=2), max_size=40))
def test_any_text_gives_only_normal_urls(tokens):
    assert all(normalize(link.url) == link.url for link in links_of(" ".join(tokens)))
