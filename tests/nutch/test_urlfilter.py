"""regex-urlfilter.txt: Java's syntax, blocks, and the file as people save it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.errors import UsageError
from crawlproject.nutch.javaregex import compile_java
from crawlproject.nutch.urlfilter import read_urlfilter
from fixtures.witness import page

# A pattern, a text in which OpenJDK 17 finds it, and one in which it does not.
JAVA = [
    (r"a\.(?i)(?:zip|gz)$", "a.ZIP", "A.zip"),
    (r"(a(?i)b)c", "aBc", "aBC"),
    (r"x(?i)a|b", "B", "Xa"),
    (r"(?iu)a(?-i)b", "Ab", "AB"),
    (r"(?U)\w(?d:a)", "_a", "-a"),
    (r"^\p{Lower}\P{Lower}\p{XDigit}", "aBf", "abf"),
    (r"\p{Punct}", "a$", "a1"),
    (r"[\p{Digit}\p{javaUpperCase}]\p{IsLatin}\pL", "Bab", "bab"),
    (r"\Qa.b?[\E+$", "a.b?[[", "axb?["),
    (r"\Qa|b", "a|b", "a"),
    (r"[\Qa-c\E]", "-", "b"),
    (r"[a-z&&[^aeiou]]", "b", "a"),
    (r"[a-c[x-z]]", "y", "m"),
    (r"[^a[b]]", "c", "b"),
    (r"[[:alpha:]]", ":", "z"),
    (r"[a||b~~c]", "|", "d"),
    (r"[+--]", ",", "."),
    (r"[\w-.]", "-", "/"),
    (r"[a-c-e]", "-", "d"),
    (r"[]a]", "]", "b"),
    (r"[(?i)]", "?", "I"),
    (r"[(?-i)]", "A", "z"),
    (r"[?&&]", "?", "&"),
    (r"a&&b", "a&&b", "ab"),
    (r"(?<s>/\w+)\k<s>", "/a/a", "/a/b"),
    (r".*(/[^/]+)/[^/]+\1/[^/]+\1/", "/a/b/a/c/a/", "/a/b/a/c/d/"),
    (r"a*+a|(?>b+)c", "bbc", "aaa"),
    (r"(?<=/a{1,3})b", "/aab", "/b"),
    (r"\Aa\z", "a", "ab"),
    (r"\x{41}\0102\x43\u0044\H", "ABCDe", "ABCD"),
    (r"\<a\>\/", "<a>/", "a/"),
]


@pytest.mark.parametrize(("pattern", "found", "missed"), JAVA)
def test_a_pattern_means_what_it_does_in_java(pattern, found, missed):
    compiled = compile_java(pattern)
    assert (bool(compiled.search(found)), bool(compiled.search(missed))) == (True, False)


@given(st.text(r"\[]^&-(){}?*+|<>:QEpPxuck0179ai.", max_size=12))
def test_any_line_is_a_rule_or_a_clear_error(pattern):
    try:
        verdict = read_urlfilter(f"#\n+{pattern}".encode(), "f")("http://a.test/")
    except UsageError as error:
        verdict = str(error)[:10]
    assert verdict in (None, "no rule matches", "f, line 2:")


RULES = "# é\n+keep\\?\n-[?*!@=]\n\n+/docs/\n"
SAVED = {
    "plain": RULES.encode(),
    "Notepad": RULES.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": RULES.replace("\n", "\r\n").encode("utf-16"),
    "old Mac": RULES.replace("\n", "\r").encode("mac_roman"),
    "stray spaces": RULES.replace("\n", " \t\n  ").replace("-", "- ").encode(),
    "comments": (" an indented remark\n" + RULES.replace("=]", "=]  # queries")).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_first_matching_rule_decides_however_the_file_was_saved(form):
    reject = read_urlfilter(SAVED[form], form)
    verdicts = [reject(f"http://a.test{path}") for path in ("/keep?a", "/docs/", "/docs/?a", "/other")]
    assert [verdict and verdict.replace("- ", "-") for verdict in verdicts] == [
        None,
        None,
        "-[?*!@=]",
        "no rule matches",
    ]


def test_a_block_applies_to_its_host_or_its_domain():
    reject = read_urlfilter(b">Example.co.uk\n-/a\n> www.b.test \n-/b\n<\n-/c\n+.", "f")
    urls = ["x.example.co.uk/a", "other.co.uk/a", "www.b.test:81/b", "b.test/b", "www.b.test/a", "d.test/c"]
    assert [reject(f"http://{url}") for url in urls] == ["-/a", None, "-/b", None, None, "-/c"]


@pytest.mark.parametrize("line", ["http://a.test/", "-(a", "-[z-a]", r"-\m", ">", ">http://a.test/"])
def test_a_bad_line_is_named(line):
    with pytest.raises(UsageError, match=r"^rules\.txt, line 3: "):
        read_urlfilter(f"+a\r\n\r\n{line}".encode(), "rules.txt")


def test_a_crawl_obeys_the_file_and_outlasts_a_rule_that_backtracks(product, site, tmp_path):
    endless = [f"/{'a' * 80}-{n}" for n in range(20)]
    site["/"] = page(*site.leaves("/docs/a", "/docs/a.ZIP", "/docs/b?x=1", "/docs/keep?x=1", "/other", *endless))
    rules = tmp_path / "regex-urlfilter.txt"
    rules.write_bytes(b"-/(a|aa)+\\1$\r\n+keep\\?\r\n-\\.(?i)(?:zip|gz)$\r\n-[?*!@=]\r\n\r\n+/docs/\\p{Lower}\r\n")
    result = product.crawl(site.url(), urlfilter=rules)
    assert sorted(site.pages()) == ["/", "/docs/a", "/docs/keep?x=1"]
    assert result.err.count("line 1: the rule backtracks") == 1
    assert product.urls()[site.url(endless[0])]["reason"] == "urlfilter"
