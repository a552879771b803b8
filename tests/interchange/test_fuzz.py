"""Good files of each format, damaged at random, are imported or refused, and are never a server error."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.api.test_bad_input import JSON
from tests.world import case

CASE = {"vars": {"question": "Which?"}, "assert": [{"type": "contains", "value": "This"}]}
RECORD = {
    "id": "1",
    "memory": "Likes tea.",
    "metadata": {"a": 1},
    "categories": ["food"],
    "created_at": "2026-01-01T00:00:00Z",
}
ITEM = {"namespace": ["a"], "key": "k", "value": {"text": "Likes tea."}}
ENTRY = {"text": "Likes tea.", "kind": "fact", "tags": [], "data": None, "origin": None, "section": None, "source": ""}
DOCUMENTS = [
    {"results": [RECORD]},
    [ITEM],
    {"tests": [CASE], "defaultTest": CASE},
    {"format": "memgov-export", "version": 1, "entries": [ENTRY], "cases": [case("x")]},
]
FILES = {
    "MEMORY.md": "---\nname: a\ntype: user\n---\n# Work\n\n- One _(2026-01-01)_\n  - Two\n\n"
    "| A | B |\n|--|--|\n| 1 | 2 |\n\n```\ncode\n```\n",
    "memory/2026-01-02.md": "## 09:00\n\n1. It rained.\n",
    "a.json": json.dumps(DOCUMENTS[3]),
    "a.jsonl": f"{json.dumps(RECORD)}\n{json.dumps(ITEM)}\n",
    "cases.yaml": "tests:\n  - vars: {question: Which}\n    assert:\n      - {type: regex, value: 'a+'}\n",
    "cases.csv": 'question,__expected\n"Which, then?",icontains: this\n',
}
JUNK = st.sampled_from(b'\0,\xff,\r,\n,\t,",[,{,*a ,&a ,!!x ,---\n,|,\\ud800,1e999,\xef\xbb\xbf'.split(b",")) | st.just(
    b"> " * 200
)
pytestmark = pytest.mark.slow


def send(world, path, content, mode="auto"):
    files = [{"path": path, "content_base64": base64.b64encode(content).decode()}]
    for route, more in (("/imports", {"as": mode}), ("/sync", {"dry_run": True})):
        assert world.ben.post(route, scope="user/ben", files=files, **more).status_code in (200, 409, 422)


@pytest.mark.parametrize("path", FILES)
def test_bytes_put_in_and_cut_out(acme, path):
    @settings(max_examples=40)
    @given(
        st.lists(
            st.tuples(st.integers(0, len(FILES[path])), st.integers(0, 9), JUNK | st.binary(max_size=3)), max_size=4
        ),
        st.sampled_from(["auto", "entries", "files"]),
    )
    def damage(edits, mode):
        content = FILES[path].encode()
        for at, cut, junk in edits:
            content = content[:at] + junk + content[at + cut :]
        send(acme, path, content, mode)

    damage()


def variants(value, data):
    """With one value somewhere in it replaced."""
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 4)) == 4:
        return data.draw(JSON)
    key, copied = (
        data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value)))),
        value.copy(),
    )
    copied[key] = variants(value[key], data)
    return copied


@pytest.mark.parametrize("document", DOCUMENTS)
def test_any_value_in_any_place(acme, document):
    @settings(max_examples=50)
    @given(st.data())
    def damage(data):
        send(acme, "a.yaml" if "tests" in document else "a.json", json.dumps(variants(document, data)).encode())

    damage()
