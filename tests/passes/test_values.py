import json
from dataclasses import dataclass

import pytest
import scrapy
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.frontier.serialize import pack, unpack
from crawlproject.model import Status


@dataclass
class Offer:
    price: object


class Product(scrapy.Item):
    name = scrapy.Field()


KEYS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.just("$"), st.binary(),
    st.dates(), st.datetimes(), st.decimals(allow_nan=False), st.uuids(), st.sampled_from(Status),
)  # fmt: skip
VALUES = st.recursive(
    KEYS,
    lambda inner: st.one_of(
        st.lists(inner), st.tuples(inner, inner), st.sets(KEYS), st.dictionaries(KEYS, inner), st.builds(Offer, inner),
        st.builds(Product, name=inner),
    ),
    max_leaves=8,
)  # fmt: skip


@given(VALUES)
def test_a_value_comes_back_as_it_was(value):
    restored = unpack(json.loads(json.dumps(pack(value))))
    assert (type(restored), restored) == (type(value), value)


def test_what_cannot_be_stored_is_named():
    with pytest.raises(ValueError, match="Selector"):
        pack({"row": scrapy.Selector(text="<p>")})


def test_a_stored_value_builds_no_class_but_an_items():
    assert unpack({"$": "item", "class": "io:StringIO", "value": {"initial_value": "x"}}) == {"initial_value": "x"}
