"""Signs that a kind of page needs its scripts, though they have added little so far; and routes such as #fees."""

import json

import pytest

from crawlproject.model import Page
from crawlproject.render.decide.pages import corrections, own_data
from fixtures.witness import Reply, prose


@pytest.mark.parametrize(
    ("sent", "shown", "is_corrected"),
    [
        ("npm install [email protected]", "npm install oak@2.1.0", True),
        ("Posted on 3 March 2024", "Posted 2 years ago", False),
        ("Contents", "Contents hide", False),
        ("Loading the menu", "", False),
    ],
)
def test_only_words_in_the_place_of_words_are_a_correction(sent, shown, is_corrected):
    static, rendered = (Page("http://site.test/", text=f"{prose('text')}\n{line}") for line in (sent, shown))
    assert corrections(static, rendered) == [shown] * is_corrected


def test_data_is_a_pages_own_if_its_url_names_the_page():
    own = ["http://site.test/events/town/ely.json", "http://api.test/events?town=ely"]
    assert own_data("http://site.test/town/ely", [*own, "http://site.test/api/menu", "http://site.test/rely"]) == own


@pytest.mark.slow
def test_a_fragment_is_a_route_if_a_script_follows_it_and_it_names_no_element(product, site):
    views = {name: prose(name) for name in ("", "fees")}
    site["/"] = Reply(
        '<nav><a href="#fees">Fees</a> <a href="#view">Skip</a> <a href="#top">Up</a></nav><main id="view"></main>'
        f"<script>const views = {json.dumps(views)}, show = () => view.textContent = views[location.hash.slice(1)];"
        "addEventListener('hashchange', show); show()</script>"
    )
    product.crawl(site.url(), render="auto")
    documents = product.documents()
    assert documents.keys() == {site.url(), site.url("/#fees")}
    assert views["fees"] in documents[site.url("/#fees")]["text"]
