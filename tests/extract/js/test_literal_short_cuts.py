"""Reading JSON apart, and leaving blocks unparsed, find what the whole syntax tree gives."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproject.extract.js import mentions, outline
from crawlproject.extract.js.embedded import Embedded, split_off_json
from crawlproject.model import Role

FILLER = "var pad = [" + "1, " * 30 + "2];"


def found(source):
    return set(mentions.find_mentions(source.encode()))


def found_the_long_way(source):
    with (
        patch.object(mentions, "split_off_json", lambda source: Embedded(source, [])),
        patch.object(outline, "_LEAST_SCRIPT", 10**9),
    ):
        return found(source)


KEYS = ["url", "href", "path", "action", "method", "type", "children", "component", "baseUrl", "post", "api", "x"]
TEXTS = ["/a", "/b/c.json", "b", "about.html", "https://o.test/", "/p/:id", "POST", "get", '<a href="/m">', "/l.png"]
VALUES = st.recursive(
    st.sampled_from([*TEXTS, 1, None, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)
USES = ["", "$.post(data.api);", "fetch(data.x.url);", "fetch('/f', data);", "fetch(data['href'] + '/more');"]


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=5), st.sampled_from(USES), st.sampled_from([None, 1]))
def test_json_gives_the_same_urls_as_any_object(data, use, indent):
    source = f"const data = {json.dumps({**data, 'about': 'words ' * 12}, indent=indent)};\n{use}"
    assert "words" not in split_off_json(source.encode()).code.decode()
    assert found(source) == found_the_long_way(source)


def test_an_endpoint_in_json_that_the_code_writes_to_is_no_guess():
    source = f"var wp = {json.dumps({'ajax': '/ajax.php', 'help': '/help', 'about': 'words ' * 12})}; $.post(wp.ajax)"
    assert {(each.reference, each.role) for each in found(source)} == {("/ajax.php", Role.WRITE), ("/help", Role.GUESS)}


@pytest.mark.parametrize(
    "reader",
    [
        "function save(a) {{ {0} send(ORDER); }}",
        "const save = a => {{ {0} if (a) {{ {0} send(ORDER); }} }};",
        "switch (a) {{ case 1: {0} send(ORDER); }}",
        "class A extends mix(B) {{ save() {{ {0} send(ORDER); }} }}",
        "function save(a) {{ {0} a.replace(/[}}'\"]/g, '{{'); /* }} */ x = `}}${{a}}`; send(ORDER); }}",
        "function save(a) {{ {0} if (a) /}}/.test(a); send(ORDER); }}",
        # In the syntax tree, a function's body takes in the comments that follow it.
        "function save(a) {{ {0} if (a) {{ {0} send(ORDER); }} }} // Next:\n // another\n\n function next() {{}}",
    ],
)
def test_a_use_inside_a_block_without_spots_is_found(reader):
    source = f"""const ORDER = "/order", send = u => fetch(u, {{method: "POST"}});
        function unrelated() {{ {FILLER * 30} }}
        {reader.format(FILLER)}"""
    assert {(each.reference, each.role) for each in found(source)} == {("/order", Role.WRITE)}


def test_only_the_outermost_blocks_without_spots_are_left_out():
    inner = f"{{ if (b) {{ {FILLER * 30} }} }}"
    source = f"function a() {{ fetch('/a'); function b() {inner} }}".encode()
    start = source.index(inner.encode())
    assert outline.Outline(source, [source.index(b"/a")]).foldable(-1, len(source)) == [(start, start + len(inner))]
