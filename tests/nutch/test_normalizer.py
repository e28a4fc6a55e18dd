"""regex-normalize.xml, as `url_rewrite`."""

from xml.sax.saxutils import escape

import pytest

from crawlproject.errors import UsageError
from crawlproject.nutch.normalizer import Normalizer
from fixtures.witness import page

H = "http://h.test"


def write(folder, *rules, encoding="utf-8"):
    rows = "".join(
        f"<regex>\n<pattern>{escape(pattern)}</pattern><substitution>{escape(new)}</substitution></regex>\n"
        for pattern, new in rules
    )
    path = folder / "regex-normalize.xml"
    path.write_text(f'<?xml version="1.0"?>\n<regex-normalize><!-- ours -->{rows}</regex-normalize>', encoding)
    return path


@pytest.mark.parametrize(
    ("pattern", "substitution", "before", "after"),
    [
        (r"(?i)(;?\b_?(l|j|bv_)?(sid|phpsessid|sessionid)=.*?)(\?|&|#|$)", "$4", "/a?x=1&SID=7&y=2", "/a?x=1&&y=2"),
        (r"(?<!:)/{2,}", "/", "/a//b///c", "/a/b/c"),
        (r"\?&", r"\?", "/a?&b", "/a?b"),
        (r"/old/(?<name>\p{Lower}+)(-x)?", r"/new/${name}$2\$$10", "/old/ab", "/new/ab$ab0"),
        (r".*/go\?to=", "", f"/go?to={H}/b", "/b"),
        (r"/x/", "/", "/x/x/x/a", "/a"),
        (r"/a", "/aa", "/a", "/a"),  # it never settles
        (r"^http:", "ftp:", "/a", "/a"),
        (r"(?:a|aa)+$", "", "/" + "a" * 80 + "b", "/" + "a" * 80 + "b"),
    ],
)
def test_rules_are_javas_and_a_url_stays_if_they_give_no_other(tmp_path, pattern, substitution, before, after):
    assert Normalizer(write(tmp_path, (pattern, substitution), encoding="utf-16")).rewrite(H + before) == H + after


@pytest.mark.parametrize("rule", [("(", ""), ("a", "$1"), ("a", "${x}"), ("a", "5$"), ("", "a")])
def test_a_bad_rule_is_named(tmp_path, rule):
    with pytest.raises(UsageError, match=r"regex-normalize\.xml, rule 2: "):
        Normalizer(write(tmp_path, ("a", "b"), rule))


def test_new_rules_replace_the_stored_spellings(product, site, tmp_path):
    site["/"] = page(*site.leaves("/v1/setup", "/v2/setup"))
    site.leaves("/latest/setup")
    product.crawl(site.url(), url_rewrite=write(tmp_path, ("/none/", "/")))
    site.hits.clear()
    write(tmp_path, (r"/v\d+/", "/latest/"))
    product.crawl()
    assert site.pages() == ["/latest/setup"]
    assert product.documents().keys() == {site.url(), site.url("/latest/setup")}
    assert site.url("/latest/setup") in product.command("why", site.url("/v1/setup"))
