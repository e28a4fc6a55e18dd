"""`search`, on the store alone."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outputs.test_follow import commit

from crawlproject.outputs.search.engine import search
from crawlproject.outputs.search.passages import Reader
from crawlproject.outputs.search.query import read_query
from crawlproject.outputs.search.words import count_terms, count_words, language_of, terms_of
from crawlproject.policy.urls import key_of
from crawlproject.store.search import SearchIndex
from fixtures.witness import Reply, in_turn, page, prose


def finds(query, text, language="en"):
    terms = count_terms(count_words(text), language)
    return all(terms.keys() & terms_of(word, language) for word in read_query(query).words)


def article(title, text, filler=60):
    return Reply(f"<title>{title}</title><p>{text}</p><p>{prose(title + text, filler)}</p>")


@pytest.mark.parametrize(
    ("text", "query", "found"),
    [
        ("Event Loops", "loop EVENT", True),
        ("libraries, cookies, caches, boxes, classes", "library cookie cache box class", True),
        ("Le Café de Łódź", "cafe lodz", True),
        ("cafe", "cafe\u0301", True),
        ("Straße", "STRASSE", True),
        ("İSTANBUL ırmak", "istanbul IRMAK", True),
        ("Ёлка в МОСКВЕ", "елка москве", True),
        ("ΟΔΌΣ", "οδος", True),
        ("مُحَمَّد", "محمد", True),
        ("हिन्दी भाषा", "हिन्दी", True),
        ("हिन्दी भाषा", "ह", False),
        ("我们在北京大学学习Python编程", "北京大学 python", True),
        ("我们在北京大学", "京", True),
        ("我们在北京大学", "南京", False),
        ("東京のコンピューター", "ｺﾝﾋﾟｭｰﾀｰ", True),
        ("서울에서 만나요", "서울", True),
        ("ภาษาไทยง่าย", "ไทย", True),
        ("ﬁnal co\u00adoperation", "final cooperation", True),
        ("asyncio.get_event_loop()", "event loop", True),
        ("plain C", "C++", False),
        ("C++ and C#", "c# c++", True),
        ("count++", "count", True),
        ("version 11.3", "3.11", False),
        ("a note", "not", False),
    ],
)
def test_what_a_query_finds(text, query, found):
    assert read_query(query).words
    assert finds(query, text) == found


@pytest.mark.parametrize(
    ("tag", "text", "query"),
    [
        ("en-GB", "connecting migrations", "connection migrate"),
        ("de", "Die Häuser der Kinder", "Haus Kind"),
        ("fr", "Les chevaux mangeaient", "cheval manger"),
        ("ru", "красный дом", "красная дома"),
        ("nb_NO", "bilene", "bil"),
        (None, "running", "runs"),
    ],
)
def test_endings_are_those_of_the_pages_language(tag, text, query):
    assert finds(query, text, language_of(tag))
    assert not finds(query, text, "ta")


def test_a_stack_of_accents_is_cut_before_it_is_normalised():
    [word] = count_words("a" + "\u0301\u0316" * 50_000)
    assert len(word) < 40


@pytest.mark.parametrize(
    ("query", "snippet", "marked"),
    [
        ("How do I drain the pumps?", "I Drained the pump.", ["Drained", "pump"]),
        ("cafe strasse", "Die Straße am Café", ["Straße", "Café"]),
        ("北京大学", "我们在北京大学学习", ["北京大学"]),
        ("京", "我们在北京", ["京"]),
    ],
)
def test_the_querys_words_are_marked_as_the_page_writes_them(query, snippet, marked):
    asked = read_query(query)
    reader = Reader(asked, "en", dict.fromkeys(asked.words, 1.0))
    assert [snippet[start:end] for start, end in reader.marks(snippet)] == marked


@given(st.text(st.characters() | st.sampled_from("aes +#.1é北京ー\u0301\u00a0\ud800")))
def test_any_text_is_found_by_itself(text):
    assert finds(text, text)


def test_results_come_best_first_in_any_language_and_no_word_is_an_operator(product, site):
    pages = {
        "/1": article("Walrus facts", "The walrus dives."),
        "/2": article("Zoo", "A walrus, a second walrus and a third walrus."),
        "/3": Reply(f'<html lang="id"><title>Kebun</title><p>Ada walrus. {prose("b", 300)}</p>'),
        "/4": article("Apart", "The sea is calm, and far away sleeps a lion.", filler=50),
        "/5": article("Close", "The calm sea lion sleeps and is far away."),
        "/6": article("北京", "我们在北京大学学习。"),
        "/7": article("Shell", "Use $where and .* with care."),
    }
    site.routes |= pages
    site["/"] = page(*pages)
    product.crawl(site.url())

    def found(*words):
        return [row["url"].removeprefix(site.origin) for row in product.rows("search", *words)]

    assert found("walrus") == ["/1", "/2", "/3"]
    assert found("WALRUS", "--limit", "2") == ["/1", "/2"]
    assert found("sea", "lions") == ["/5", "/4"]
    assert found("walrus -dives") == ["/1"]
    assert found('{"$where": ".*"}') == ["/7"]
    assert found(".*") == found("narwhal") == []
    [row] = product.rows("search", "北京大学")
    assert (row["title"], row["snippet"]) == ("北京", "我们在北京大学学习。")
    some = product.run("search", "kebun", "narwhal", "--crawl", product.name)
    assert "No page has all" in some.err
    assert some.out.split()[:5] == ["URL", "TITLE", "SNIPPET", site.url("/3"), "Kebun"]
    product.run("search", "x", "--limit", "0", "--crawl", product.name).refused(2, "--limit")


def test_the_index_follows_the_crawl(product, site):
    site["/"] = in_turn(page("/1", "/2", "/3"), page("/1", "/2", "/3", "/4"))
    site["/1"] = in_turn(article("Edited", "walrus"), article("Edited", "narwhal"))
    site["/2"] = in_turn(article("Removed", "walrus"), Reply(status=404))
    site["/3"], site["/4"] = article("Kept", "walrus"), article("Added", "walrus")
    product.crawl(site.url())
    assert {row["title"] for row in product.rows("search", "walrus")} == {"Edited", "Removed", "Kept"}
    product.crawl(site.url(), refresh="true")
    assert {row["title"] for row in product.rows("search", "walrus")} == {"Kept", "Added"}
    assert [row["title"] for row in product.rows("search", "narwhal")] == ["Edited"]


def test_a_question_finds_its_passage_in_any_of_the_crawls(product, site, foreign):
    oil, frost = f"Change the oil in spring. {prose('oil')}", f"Draining the housing stops frost. {prose('frost')}"
    site["/"] = Reply(f'<main><h1>Pump</h1><h2 id="oil">Oil</h2><p>{oil}<h2 id="frost">Frost</h2><p>{frost}</main>')
    foreign["/"], foreign["/why"] = page("/why", body="<p>Housing benefit.</p>"), article("Why", "When do I? Do I?")
    product.crawl(site.url())
    product.crawl(foreign.url(), crawl=f"{product.name}-2")
    best, other = product.rows("search", "When do I drain the housing?", "--crawl", f"{product.name}-2")
    assert (best["passage_url"], best["passage"]) == (site.url("/#frost"), f"## Frost\n\n{frost}")
    assert (best["crawl"], other["crawl"], other["url"]) == (product.name, f"{product.name}-2", foreign.url())


def test_each_page_of_results_goes_on_from_the_last(crawl):
    for number in range(45):
        commit(crawl, number, f"{'walrus ' * (number % 7 + 1)} {prose(str(number), number % 5)}.")
    whole = search([crawl], "walrus", 100)
    paged = [hit for offset in (0, 20, 40) for hit in search([crawl], "walrus", 20, offset).hits]
    assert (paged, whole.total, len({hit.url for hit in paged})) == (whole.hits, 45, 45)


def test_a_slot_that_is_used_again_keeps_none_of_its_old_words(crawl, monkeypatch):
    monkeypatch.setattr("crawlproject.store.slots.SLOTS", 4)
    chance, texts = random.Random(1), {}
    for _ in range(5):
        for number in chance.sample(range(14), 6):
            text = chance.choice(["walrus", "narwhal", None])
            texts[commit(crawl, number, text or "", document=bool(text))] = text
        for word in ("walrus", "narwhal"):
            assert {hit.url for hit in search([crawl], word, 20).hits} == {url for url in texts if texts[url] == word}
    assert len(SearchIndex(crawl).slots.sizes()) <= 16


def test_a_forgotten_page_leaves_no_text_in_the_index(product, site, crawl):
    product.name = crawl.name
    site["/"] = article("Complaint", "From Quarrendon.")
    product.crawl(site.url())
    assert len(product.rows("search", "Quarrendon")) == 1
    product.command("forget", site.url())
    assert SearchIndex(crawl).listings([key_of(site.url())]) == {}


def test_the_words_that_frame_a_question_find_nothing_by_themselves(crawl):
    assert search([crawl], "How do I dive?", 5).hits == []
    url = commit(crawl, "a", "How do I know what to do?")
    assert search([crawl], "How do I dive?", 5).hits == []
    assert [hit.url for hit in search([crawl], "What do I do?", 5).hits] == [url]


def test_a_snippet_that_is_a_question_comes_with_its_answer(product, site):
    site["/"] = page(body="<p>Can I return a kettle?<p>Yes, within thirty days.<p>We close at five.")
    product.crawl(site.url())
    [row] = product.rows("search", "return kettle")
    assert row["snippet"] == "Can I return a kettle? Yes, within thirty days."
