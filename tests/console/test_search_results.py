"""The console's page of search results."""

from outputs.test_follow import commit
from product import eventually
from scrapy.settings import Settings

from crawlproject.console.app import create_app


def test_results_have_further_pages_and_their_words_are_marked(crawl):
    for number in range(25):
        commit(crawl, number, f"Walruses <b>dive</b> {number} times.")
    client = create_app(Settings(), "secret", 80).test_client()

    def results(page):
        address = f"/crawls/{crawl.name}/search?q=walrus&page={page}"
        text = client.get(address, headers={"Authorization": "Bearer secret"}).text
        return "<mark>" in text and text

    first, second = eventually(lambda: results(1)), eventually(lambda: results(2))
    assert [text.count("<mark>Walruses</mark> &lt;b&gt;dive") for text in (first, second)] == [20, 5]
    assert ['id="next"' in text for text in (first, second)] == [True, False]
