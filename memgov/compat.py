"""Keeps working the imports that a release offered, where the code behind them has since moved or been renamed."""

import sys
from importlib import import_module
from operator import attrgetter
from typing import Any

from django.apps import AppConfig

MOVED = {
    "corrections.lifecycle": "corrections.cards.lifecycle",
    "corrections.revisions": "corrections.cards.revisions",
    "corrections.standing": "corrections.cards.permissions",
    "corrections.models.talk": "corrections.models.comments",
    "corrections.proposals": "corrections.cards.proposals",
    "corrections.upkeep.tending": "corrections.upkeep.edits",
    "memgov.api.edge": "memgov.api.requests",
    "memgov.gateway.lens": "memgov.gateway.replay_view",
    "memgov.gateway.shelves": "memgov.gateway.index",
    "memgov.gateway.sieve": "memgov.gateway.result_filter",
    "memgov.privacy.found": "memgov.privacy.plan",
}
RENAMED = {
    "corrections.actions.publish": {"put_live": "apply_card"},
    "corrections.actions.tend": {"tend_entry": "edit_own_entry"},
    "corrections.cards.permissions": {"Standing": "CardPermissions"},
    "corrections.models": {"Verdict": "ReplayVerdict"},
    "corrections.models.replay": {"Verdict": "ReplayVerdict"},
    "corrections.replay.runners": {"Ask": "RunnerRequest"},
    "corrections.upkeep.edits": {"Tending": "OwnerEdit"},
    "memgov.gateway.replay_view": {"Lens": "ReplayView"},
    "memgov.gateway.result_filter": {"Sieve": "ResultFilter"},
    "memgov.privacy.plan": {"Found": "ErasurePlan"},
    "memgov.store.policy": {"Rhythm": "ReviewSchedule"},
    "memgov.tenancy.queries": {"behind": "expand_teams"},
}


class FormerNames(AppConfig):
    name = "memgov.compat"

    def ready(self) -> None:
        for old, new in MOVED.items():
            package, _, name = old.rpartition(".")
            sys.modules[old] = import_module(new)
            setattr(import_module(package), name, sys.modules[old])
        for path, names in RENAMED.items():
            module = import_module(path)
            vars(module).update({old: getattr(module, new) for old, new in names.items()})

        scopes: Any = import_module("memgov.store.actions.scopes")
        scopes.set_own_rhythm = lambda scope, rhythm, *, actor: scopes.set_own_review_schedule(
            scope, rhythm, actor=actor
        )
        store: Any = import_module("memgov.store.queries")
        store.Entry.touch = property(attrgetter("change_seq"))
        store.is_addressed_to = lambda entry, actor: store.may_see(entry, actor, store.Subjects.ANY)
        store.shown_to = lambda actor: store.visible_to(actor, store.Subjects.ANSWERED_FOR)
        store.addressed_to = lambda actor, *, subjects=False: store.visible_to(
            actor, store.Subjects.ANY if subjects else store.NO_SUBJECT
        )
