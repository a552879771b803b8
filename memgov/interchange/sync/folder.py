from collections import defaultdict
from copy import copy
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max, Q

from corrections.actions.propose import Proposed
from corrections.models import Arrival
from memgov.core.errors import Invalid
from memgov.gateway.reads import record_agent_read
from memgov.gateway.visibility import access_scope
from memgov.interchange import layouts
from memgov.interchange.bases import versions_exported
from memgov.interchange.blocks import Reading, Unreadable, digest_of
from memgov.interchange.cleaning import require_clean_name
from memgov.interchange.formats import claude_code
from memgov.interchange.imports.reader import copies_in, default_mode
from memgov.interchange.markdown import footer_in, read_markdown
from memgov.interchange.matching import is_standing, origin_digest
from memgov.interchange.outgoing import Item, Outgoing
from memgov.interchange.sync.lines import LineMerge
from memgov.interchange.sync.shapes import Merged, Sync
from memgov.interchange.sync.whole import merge_whole
from memgov.interchange.uploads import contents_of, decode_all, require_text
from memgov.interchange.writing import is_under
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add
from memgov.store.kinds import Kind, is_main_only
from memgov.store.models import Entry, Scope
from memgov.store.models.entry import unexpired
from memgov.store.queries import visible_to
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode

CANNOT_SYNC = "This folder was exported for Claude Code. Import it to bring its changes back, or sync an empty folder."
SPARE = "memgov-entries.md"  # for entries with no file, where MEMORY.md is kept whole


@dataclass
class Synced:
    files: list[Merged]
    out: Outgoing
    proposed: Proposed | None = None


def stamp_of(scope: Scope) -> str:
    """Returns a digest that changes whenever a sync of an unchanged folder could have something to do or say."""
    expired = scope.entries.filter(retired=False).exclude(unexpired()).count()
    return digest_of(scope.stamp, scope.cards.aggregate(at=Max("moved_at"))["at"], expired)


@transaction.atomic
def sync_folder(asked: Sync, *, actor: Actor) -> Synced:
    scope = access_scope(asked.scope, actor=actor)
    texts = decode_all(contents_of(asked.files))
    synced = _Folder(scope, asked, texts, actor).merge()
    if not asked.dry_run and synced.out.items:
        synced.out.embed()
        if not scope.is_governed and (locked := lock_scope(scope.id)).stamp != scope.stamp:
            synced = _Folder(locked, asked, texts, actor).merge()
        synced.proposed = synced.out.send(asked.evidence()).proposed
    if any(file.came_down or file.clashes for file in synced.files):
        record_agent_read([entry for entry in synced.out.entries if is_standing(entry)], actor)
    return synced


class _Folder:
    def __init__(self, scope: Scope, asked: Sync, texts: dict[str, str | None], actor: Actor) -> None:
        self.asked, self.out = asked, Outgoing(scope, Arrival.SYNC, actor)
        self.present = {path: text for path, text in texts.items() if text is not None}
        self.files = {each.path: Merged(Reading(each.path), texts[each.path], each.state) for each in asked.files}
        self._modes: dict[str, bool] = {}
        self._copies = copies_in(self.out)
        for path, text in self.present.items():
            if claude_code.is_index(text):
                raise Invalid("exported_for_claude_code", CANNOT_SYNC)
            state, found = self.files[path].old_state, footer_in(text)
            if (
                found
                and found.mark
                and not (state and state.links)
                and (listed := versions_exported(scope, found.mark))
            ):
                self.files[path].export, self._modes[path] = (found.mark, listed), False
        self._standing = {str(each.id) for each in self.out.entries if each.kind != Kind.FILE and is_standing(each)}

    def _is_whole(self, path: str) -> bool:
        if path not in self._modes:
            state = self.files[path].old_state if path in self.files else None
            if state and not self._standing.isdisjoint(state.links):
                self._modes[path] = False
            elif state and (state.entry or state.links) and path not in self.out.files:
                self._modes[path] = bool(state.entry)
            else:
                is_markdown = layouts.suffix_of(path) in layouts.MARKDOWN
                self._modes[path] = not is_markdown or default_mode(path, self.present, self.out) == "files"
        return self._modes[path]

    def merge(self) -> Synced:
        by_file = self._entries_by_file()
        for path in sorted({*by_file, *(path for path, entry in self.out.files.items() if is_standing(entry))}):
            self.files.setdefault(path, Merged(Reading(path), None, None))
        for path, file in self.files.items():
            try:
                require_text(file.old or "")
                require_clean_name(path, self.out.contacts)
                if is_main_only(path) and self.out.actor.mode != Mode.MAIN:
                    raise Unreadable("It is for main sessions only, which this token is not, so it was left alone.")
                if kept_as := self._kept_as(file):
                    raise Unreadable(
                        f"Another file had its name first, so memgov keeps it as {kept_as}. Move it there."
                    )
                if self._is_whole(path):
                    merge_whole(file, self.out, self.asked.prefer)
                else:
                    if file.export and len(self.out.by_ids(file.export[1])) < len(file.export[1]):
                        raise Unreadable("It was exported with an entry that is erased or hidden. Delete it here.")
                    LineMerge(file, by_file[path], self.out, self.asked.prefer).run()
                    if path in self.out.files:
                        file.reading.note(None, "memgov also has a whole file of this name, which is not synced.")
            except Unreadable as fault:
                file.leave()
                file.reading.refuse(fault.line, fault.reason)
        self.out.sift()
        if self.out.scope.erased_at:
            self.out.items = [item for item in self.out.items if not self._may_have_been_erased(item)]
        return Synced(list(self.files.values()), self.out)

    def _kept_as(self, file: Merged) -> str | None:
        """Returns where an import put a file that has never been synced, if that was beside another of its name."""
        path, state = file.reading.path, file.old_state
        if not file.old or file.export or path not in self._copies or (state and (state.links or state.entry)):
            return None
        blocks = {block.digest for block in read_markdown(file.old).blocks}

        def shared(held_as: str) -> int:
            whole = self.out.files.get(held_as)
            held = {origin_digest(each) for each in self.out.by_path.get(held_as, [])}
            return len(blocks & ({block.digest for block in read_markdown(whole.text).blocks} if whole else held))

        nearest = max([path, *self._copies[path]], key=shared)
        return None if nearest == path else nearest

    def _may_have_been_erased(self, item: Item) -> bool:
        """Refuses a line that was sent before, since an erasure may have come before a sync tied it to its entry."""
        state = self.files[item.reading.path].old_state
        origin = item.change.origin if isinstance(item.change, Add) else None
        if state is None or origin is None or origin["digest"] not in state.sent:
            return False
        item.reading.refuse(item.line, "It was sent before, and may have been erased since. Delete or reword it here.")
        return True

    def _entries_by_file(self) -> dict[str, list[Entry]]:
        """Returns each file's entries. One that has never been in a file goes where its text or heading already is."""
        linked = {
            key: path for path, file in self.files.items() for key in (file.old_state.links if file.old_state else ())
        }
        linked |= {str(key): path for path, file in self.files.items() if file.export for key in file.export[1]}
        known = {str(each.id) for each in self.out.entries}
        theirs = visible_to(self.out.actor) | Q(erased_at__isnull=False)  # an erased entry's line goes
        entries = Entry.with_erased.filter(theirs, scope=self.out.scope, id__in=set(linked) - known)
        by_file, unplaced = defaultdict(list), []
        for entry in (*self.out.entries, *entries):
            if entry.kind == Kind.FILE and str(entry.id) not in linked:
                continue
            if entry.kind == Kind.FILE:  # it has become a file, so its line goes
                entry = copy(entry)
                entry.retired = True
            if path := linked.get(str(entry.id)) or layouts.placed_in(entry.origin):
                by_file[path].append(entry)
            elif is_standing(entry) and entry.kind != Kind.HANDOFF:
                unplaced.append(entry)

        lists = {
            path: read_markdown(text) for path, text in self.present.items() if unplaced and not self._is_whole(path)
        }
        said = {block.digest: path for path, document in lists.items() for block in document.blocks}
        catch_all = (
            SPARE if self._is_whole(layouts.CATCH_ALL) or self.out.actor.mode != Mode.MAIN else layouts.CATCH_ALL
        )
        for entry in unplaced:
            undated = (path for path in lists if not layouts.day_of(path))
            under = (path for path in undated if any(is_under(entry, each.section) for each in lists[path].headings))
            usual = layouts.daily_path(entry.day) if entry.day else next(under, catch_all)
            path = said.get(digest_of(entry.text), usual)
            by_file[SPARE if path != SPARE and self._is_whole(path) else path].append(entry)
        self._modes[SPARE] = SPARE in self.out.files
        return by_file
