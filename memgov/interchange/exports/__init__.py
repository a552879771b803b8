"""A scope as files."""

from dataclasses import dataclass
from typing import Literal, get_args

from audit.actions import record
from corrections.queries import golden_set
from corrections.subjects import about_a_subject
from corrections.withholding import Withheld
from memgov.gateway.reads import entries_in, noted
from memgov.gateway.visibility import access_scope
from memgov.interchange.exports.claude_code import as_claude_code
from memgov.interchange.exports.markdown import as_markdown
from memgov.interchange.formats import native
from memgov.store.queries import addressed_to, hidden_fields
from memgov.tenancy.actor import Actor

Layout = Literal["markdown", "claude-code", "json"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)


@dataclass(frozen=True)
class Export:
    files: dict[str, str]
    notes: list[str]  # what is left out, or is not where it might be looked for


def export_scope(address: str, layout: Layout, *, actor: Actor) -> Export:
    scope = access_scope(address, browsing=True, actor=actor)
    found = entries_in(scope, cold=actor.is_person and layout != "claude-code", actor=actor)
    entries, hidden, notes = list(found.order_by("created_at", "id")), hidden_fields(scope, actor), []
    if layout == "json":
        withheld = Withheld.from_actor(actor)
        general = golden_set([scope]).exclude(receipt__card__in=about_a_subject().values("card"))
        cases = [case for case in general.select_related("receipt") if not withheld.has_case(case)]
        files = {native.NAME: native.write_native(scope, entries, cases, hidden)}
        notes += [f"The restricted fields {', '.join(sorted(hidden))} are left out."] * bool(hidden)
    else:
        files = as_markdown(scope, entries) if layout == "markdown" else as_claude_code(entries, notes)
        notes += ["Keys, tags and data are only in the json layout."] * any(each.tags or each.data for each in entries)
    if stopped := scope.entries.filter(addressed_to(actor), retired=False, quarantined_at__isnull=False).count():
        notes.append(f"Entries in quarantine are left out: {stopped}.")
    if personal := scope.entries.filter(retired=False, subject__isnull=False).count():
        notes.append(f"Entries about a subject are left out: {personal}.")
    noted(entries, actor)
    record("scope.exported", scope, actor=actor, scope_id=scope.id, layout=layout, entries=len(entries))
    return Export(files, notes)
