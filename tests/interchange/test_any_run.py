"""Any run of edits in memgov, exports, edits on disk and imports loses, doubles and revives nothing."""

import json
import re
from itertools import count

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from memgov.core.scanning import find
from tests.interchange.test_imports import OWN, counts
from tests.world import World, body_of

pytestmark = pytest.mark.slow

AWKWARD = [
    "---",
    "§",
    "- - -",
    "# h",
    "```",
    "1. x",
    "a | b",
    "--|--",
    "===",
    "<!--",
    "[a]: b",
    "> q",
    "\tt",
    "    c",
    "",
]
AWKWARD += ["* * *", "_(2026-01-01)_", "name: x", "\xa0", "\u2028", "\r", "<!-- Exported from memgov: a -->"]
LINES = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8), max_size=3
)
AROUND = st.tuples(LINES, LINES).filter(lambda parts: not find("\n".join([*parts[0], *parts[1]])))
SECTIONS = st.sampled_from([None, None, "Work", "Work > Fridays", "C#", " odd  _(2026-01-01)_"])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["note", "file"]), AROUND, SECTIONS),
    st.tuples(st.sampled_from(["change", "retire", "edit", "edit", "delete", "type"]), st.integers(0, 9)),
    st.tuples(st.just("export"), st.sampled_from(["markdown", "claude-code", "json"])),
    st.tuples(st.sampled_from(["bring_back", "bring_back", "bring_back_untouched"]), st.integers(0, 9)),
)
NAMED = re.compile(r"k(\d+)a k\1b k\1c v(\d+)")


class Run:
    """Each entry says its number and its value. `held` is what memgov should have; a folder is a copy with its base."""

    def __init__(self):
        self.caller, self.numbers = World().omar, count(1)
        self.held, self.is_file, self.exports = {}, set(), []
        self.files, self.layout, self.base, self.on_disk = {}, None, {}, {}

    def _words(self, key, value):
        return f"k{key}a k{key}b k{key}c v{value}"

    def _pick(self, keys, number):
        return sorted(keys)[number % len(keys)] if keys else None

    def _entry(self, key):
        return next(each for each in self.caller.entries(OWN) if f"k{key}a" in each["text"])

    def note(self, around, section, **more):
        key = next(self.numbers)
        self.held[key] = next(self.numbers)
        text = "\n".join([*around[0], self._words(key, self.held[key]), *around[1]])
        self.caller.remember(OWN, text, section=section, **more)
        return key

    def file(self, around, section):
        self.is_file.add(self.note(around, None, kind="file", key=f"f{next(self.numbers)}.md"))

    def change(self, number):
        if key := self._pick(self.held, number):
            entry, self.held[key] = self._entry(key), next(self.numbers)
            text = NAMED.sub(self._words(key, self.held[key]), entry["text"])
            body_of(self.caller.patch(f"/entries/{entry['id']}", version=entry["version"], text=text))

    def retire(self, number):
        if key := self._pick(self.held, number):
            entry = self._entry(key)
            body_of(self.caller.delete(f"/entries/{entry['id']}?version={entry['version']}"))
            del self.held[key]

    def export(self, layout):
        self.files, self.layout = self.caller.download(layout=layout), layout
        self.base, self.on_disk = dict(self.held), dict(self.held)
        self.exports.append(self.files)

    def edit(self, number):
        if key := self._pick(self.on_disk, number):
            old, self.on_disk[key] = self._words(key, self.on_disk[key]), next(self.numbers)
            self.files = {
                path: text.replace(old, self._words(key, self.on_disk[key])) for path, text in self.files.items()
            }

    def delete(self, number):
        if self.layout == "markdown" and (key := self._pick(self.on_disk.keys() - self.is_file, number)):
            item = re.compile(r"(?m)^[-+] .*\n(?:(?: .*)?\n)*")
            without = lambda found: "" if f"k{key}a" in found[0] else found[0]  # noqa: E731
            self.files = {p: item.sub(without, t) if p == "MEMORY.md" else t for p, t in self.files.items()}
            del self.on_disk[key]

    def type(self, number):
        if not self.files:
            return
        key = next(self.numbers)
        self.on_disk[key] = next(self.numbers)
        words = self._words(key, self.on_disk[key])
        if self.layout == "markdown" and "MEMORY.md" in self.files:
            self.files = self.files | {"MEMORY.md": f"- {words}\n{self.files['MEMORY.md']}"}
        elif self.layout == "json":
            document = json.loads(self.files["memgov-export.json"])
            document["entries"].append({"text": words, "key": f"typed-{key}"})
            self.files = {"memgov-export.json": json.dumps(document)}
        else:
            self.files = self.files | {f"typed-{key}.md": words}
            self.is_file.add(key)

    def bring_back(self, number):
        """What changed only on disk is applied. Where memgov changed it too, memgov's stays and a conflict is shown."""
        if not self.files:
            return
        reply = self.caller.upload(self.files, **{"as": "auto"})
        assert all(each["settled_by"] == "prefer" for each in reply["refused"]), reply["refused"]
        now, clashes = self.in_memgov(), 0
        for key in (each for each in {*self.base, *self.on_disk} if self.base.get(each) != self.on_disk.get(each)):
            if self.held.get(key) not in (self.base.get(key), self.on_disk.get(key)):
                clashes += 1
            elif now.get(key) != self.on_disk.get(key):  # it could have been another copy's change, so it was asked
                assert reply["refused"] or reply["notes"]
            elif key in self.on_disk:
                self.held[key] = self.base[key] = self.on_disk[key]
            else:
                self.held.pop(key, None)
                del self.base[key]
        assert len(reply["refused"]) >= clashes

    def bring_back_untouched(self, number):
        if self.exports and (files := self.exports[number % len(self.exports)]):
            reply = self.caller.upload(files, **{"as": "auto"})
            assert (counts(reply)[:3], reply["refused"]) == ([0, 0, 0], [])

    def in_memgov(self):
        found = [(int(k), int(v)) for each in self.caller.entries(OWN) for k, v in NAMED.findall(each["text"])]
        assert len(dict(found)) == len(found) == len(self.caller.entries(OWN))
        return dict(found)


@pytest.mark.parametrize("layout", ["markdown", "claude-code", "json"])
def test_any_run(acme, layout):
    @settings(max_examples=15, phases=[Phase.generate])  # shrinking a run takes minutes
    @given(st.lists(st.tuples(AROUND, SECTIONS), min_size=2, max_size=4), st.lists(STEPS, min_size=6, max_size=14))
    def play(notes, steps):
        run = Run()
        for name, *arguments in [*(("note", *each) for each in notes), ("export", layout), *steps, ("bring_back", 0)]:
            getattr(run, name)(*arguments)
            assert name not in ("bring_back", "bring_back_untouched") or run.in_memgov() == run.held

    play()
