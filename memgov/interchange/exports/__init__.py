"""Exports a scope as files, in pieces. Only a few ids for each entry are held in memory, however large the scope."""

from typing import Literal, get_args

from audit.actions import record
from corrections.cards.withholding import Withheld
from corrections.queries import golden_set
from corrections.queries.subjects import about_a_subject
from memgov.gateway.reads import entries_in, record_agent_read
from memgov.gateway.visibility import access_scope
from memgov.interchange.bases import remember_export
from memgov.interchange.exports.claude_code import as_claude_code
from memgov.interchange.exports.markdown import as_markdown
from memgov.interchange.exports.pieces import Files, Served
from memgov.interchange.formats import native
from memgov.store.queries import hidden_fields, visible_to
from memgov.tenancy.actor import Actor

Layout = Literal["markdown", "claude-code", "json"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)
NOTHING = "This scope has nothing to export."


def export_scope(address: str, layout: Layout, notes: list[str], *, actor: Actor) -> Files:
    """Yields files, each to be read before the next and inside the transaction. `notes` gets what is left out."""
    scope = access_scope(address, browsing=True, actor=actor)
    served = Served(entries_in(scope, cold=actor.is_person and layout != "claude-code", actor=actor))
    cases = []
    if layout == "json":
        withheld, hidden = Withheld.from_actor(actor), hidden_fields(scope, actor)
        general = golden_set([scope]).exclude(receipt__card__in=about_a_subject().values("card"))
        cases = [case for case in general.select_related("receipt") if not withheld.has_case(case)]
        yield native.NAME, native.write_native(scope, served.batches(served.ids("created_at", "id")), cases, hidden)
        notes += [f"The restricted fields {', '.join(sorted(hidden))} are left out."] * bool(hidden)
    else:
        yield from as_markdown(scope, served) if layout == "markdown" else as_claude_code(scope, served, notes)
        notes += ["Keys, tags, conditions and data are only in the json layout."] * served.rows.exclude(
            tags=[], data__isnull=True, applies__isnull=True
        ).exists()
    if not (served.versions or cases):
        notes.insert(0, NOTHING)
    if stopped := scope.entries.filter(visible_to(actor), retired=False, quarantined_at__isnull=False).count():
        notes.append(f"Entries in quarantine are left out: {stopped}.")
    if personal := scope.entries.filter(retired=False, subject__isnull=False).count():
        notes.append(f"Entries about a subject are left out: {personal}.")
    remember_export(scope, served.files)
    record_agent_read(served.versions, actor)
    record("scope.exported", scope, actor=actor, scope_id=scope.id, layout=layout, entries=len(served.versions))
