"""Which parameters of a page's links are a visit's id."""

import pytest

from crawlproject.model import Link
from crawlproject.policy.session_ids import without_session_ids

SITE, ONE, OTHER = "http://site.test", "0123456789abcdef" * 2, "fedcba9876543210" * 2


@pytest.mark.parametrize(
    ("page", "queries", "cookies", "is_dropped"),
    [
        ("/", [f"s={ONE}"] * 2, [f"visit={ONE}; Path=/"], True),
        ("/", [f"sid={ONE}"] * 3, [], True),
        ("/", [f"s={ONE}"] * 3, [f"visit={OTHER}"], False),
        ("/", [f"sid={ONE}", f"sid={ONE}", f"sid={OTHER}"], [], False),
        ("/", [f"csrf={ONE}"] * 3, [f"csrftoken={ONE}"], False),
        (f"/story?sid={ONE}", [f"sid={ONE}"] * 3, [f"last_viewed={ONE}"], False),
    ],
)
def test_an_id_is_dropped_if_it_behaves_as_a_visits(page, queries, cookies, is_dropped):
    links = [Link(f"{SITE}/t?n={n}&{query}") for n, query in enumerate(queries)]
    plain = [Link(f"{SITE}/t?n={n}") for n in range(len(queries))]
    assert without_session_ids(SITE + page, links, cookies) == (plain if is_dropped else links)
