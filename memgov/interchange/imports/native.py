"""Applies what has changed in memgov's JSON export, field by field. It removes nothing."""

from collections import Counter
from contextlib import suppress
from typing import Any
from uuid import UUID

from memgov.core.errors import Invalid
from memgov.interchange.bases import histories, last_written, mark_of
from memgov.interchange.blocks import Reading, digest_of
from memgov.interchange.formats.native import Exported, read_native, read_version
from memgov.interchange.imports.shapes import STAYS, STAYS_REMOVED
from memgov.interchange.matching import Side, is_standing
from memgov.interchange.outgoing import Outgoing
from memgov.store.content import DEFAULTS, content_of, same_content, without_fields
from memgov.store.models import Entry
from memgov.store.origins import claims_in
from memgov.store.queries import hidden_fields

_REFERENCES = ("origin", "derived_from", "corrects", "overrides")  # whose ids differ from one memgov to another
_SET_WHEN_ADDED = ("expires_at", "day", "main_only")
_WHO_SEES = ("subject", "purpose", "audience", "main_only")


class NativeImporter:
    def __init__(self, reading: Reading, out: Outgoing, prefer: Side | None) -> None:
        self.reading, self.out, self.prefer = reading, out, prefer
        self.hidden = hidden_fields(out.scope, out.actor)
        live = [each for each in out.entries if not (each.retired or each.is_expired)]
        self.keyed = {each.key: each for each in live if each.key}
        self.said = Counter((each.kind, each.text) for each in live)

    def run(self, document: dict[str, Any]) -> None:
        found = list(read_native(document, self.reading, self.out.contacts))
        ids = [UUID(each.was["id"]) for each in found if each.was]
        known = set(map(str, Entry.with_erased.filter(scope=self.out.scope, id__in=ids).values_list("id", flat=True)))
        brought = sorted((each for each in self.out.entries if "id" in claims_in(each.origin)), key=is_standing)
        entries = {claims_in(each.origin)["id"]: each for each in brought}
        entries |= {str(key): entry for key, entry in self.out.by_ids(ids).items()}
        rows = histories(entries[each.was["id"]] for each in found if each.was.get("id") in entries)
        for each in found:
            if entry := entries.get(each.was.get("id")):
                self._merge(each, entry, rows[entry.id])
            elif each.was.get("id") in known:
                self.reading.note(each.line, "This entry is erased or hidden from you, so it is left out.")
            else:
                self._add(each)

    def _content(self, row: Any) -> dict[str, Any]:
        return content_of(row) | {"data": without_fields(row.data, self.hidden)}

    def _merge(self, given: Exported, entry: Entry, rows: list[Any]) -> None:
        ours = {name: value for name, value in given.content.items() if name not in _REFERENCES}
        is_own = given.was["id"] == str(entry.id)
        if is_own:
            mark = mark_of([(entry.id, given.was["version"])])
            left = next((row for row in rows if row.version == given.was["version"]), rows[0])
            base = (last_written(rows, mark) if _differing(ours, self._content(left)) else None) or left
            origin = (entry.origin or {"path": self.reading.path, "form": "record"}) | {"export": mark}
            origin = {name: value for name, value in origin.items() if name != "synced"} | {
                "digest": digest_of(ours["text"])
            }
        else:
            ours = {name: value for name, value in ours.items() if value or name not in _SET_WHEN_ADDED}
            was, origin = claims_in(entry.origin), given.content["origin"]
            base = next(row for row in rows if claims_in(row.origin) == was)
            ours = ours if given.was["version"] >= was.get("version", 0) else {}  # an older export than the last
        theirs = self._content(entry)
        edits = _differing(_differing(ours, self._content(base)), theirs)
        clashing = _differing({name: self._content(base)[name] for name in edits}, theirs)
        if edits and (clashing or not is_standing(entry)) and self.prefer is None:
            standing = is_standing(entry)
            reason = (
                "It has changed both here and in memgov."
                if standing
                else "It has changed here, and was removed in memgov."
            )
            self.reading.conflict(given.line, reason, entry.text if standing else None)
            self.out.quoted.append(entry)
        elif edits and not is_standing(entry) and self.prefer == "disk":
            self._add(given)
        elif is_standing(entry) and (
            edits := {n: v for n, v in edits.items() if self.prefer == "disk" or n not in clashing}
        ):
            self.out.put(self.reading, given.line, edits | {"origin": origin}, entry, source=given.source)
        else:
            self.reading.unchanged += 1
            if entry.retired or _differing(ours, theirs):
                self.reading.note(given.line, STAYS_REMOVED if entry.retired else STAYS)

    def _add(self, given: Exported) -> None:
        """Adds an entry that is new to the scope, unless one has its words. It replaces one that has its key."""
        content = given.content
        entry, what = self.keyed.get(content.get("key") or ""), (content.get("kind", DEFAULTS["kind"]), content["text"])
        theirs = DEFAULTS | content | {name: entry and getattr(entry, name) for name in _REFERENCES}
        if same_content(content_of(entry), theirs) if entry else self.said[what] > 0 and not content.get("key"):
            self.said[what] -= 1
            self.reading.unchanged += 1
        else:
            earlier = [] if entry else self._earlier(given)
            self.out.put(self.reading, given.line, content, entry, source=given.source, earlier=earlier)

    def _earlier(self, given: Exported) -> list[dict[str, Any]]:
        versions, seen_by = [], {name: (DEFAULTS | given.content)[name] for name in _WHO_SEES}
        for fields in given.earlier:
            with suppress(Invalid):
                old = read_version(fields, self.reading.path, self.out.contacts)
                if old.was:
                    number = old.was["version"]
                    row = {"version": number, "retired": old.is_retired, "source": old.source}
                    origin = old.content["origin"] | {"dated": number}
                    versions.append(
                        DEFAULTS
                        | old.content
                        | seen_by
                        | row
                        | {"origin": origin, "derived_from": [], "corrects": None, "overrides": None}
                    )
        if refused := len(given.earlier) - len(versions):
            self.reading.note(given.line, f"Earlier versions that cannot be stored are left out: {refused}.")
        return versions


def _differing(fields: dict[str, Any], content: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if not same_content(content, content | {name: value})}
