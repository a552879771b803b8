"""Tightens a restored tenant's scopes as they had been tightened since the backup, and withholds what was withheld."""

from collections import Counter
from typing import Any

from audit.actions import record
from corrections.cards import lifecycle
from memgov.store.actions.marks import mark_quarantine
from memgov.store.actions.scopes import lock_scope
from memgov.store.models import Entry, Requirement, Scope
from memgov.store.policy import is_laxer
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Tenant
from memgov.tenancy.queries import current_tenant

Lines = list[dict[str, Any]]


def tighten_tenant_again(lines: Lines, *, actor: Actor) -> Counter[str]:
    """Gives the tenant its latest provider of sign-on, and the stricter of each of its other settings."""
    if not lines:
        return Counter()
    tenant, line = lock_tenant(), lines[-1]
    lists = [set(each) for each in (tenant.outbound_hosts, line["outbound_hosts"]) if each is not None]
    required = {*tenant.sign_in.get("require", ()), *line["sign_in"].get("require", ())}
    required -= set() if "oidc" in line["sign_in"] else {"oidc"}
    stricter = {
        "contacts": line["contacts"] if is_laxer(tenant.contacts, line["contacts"]) else tenant.contacts,
        "allowed_contacts": [each for each in tenant.allowed_contacts if each in line.get("allowed_contacts", ())],
        "outbound_hosts": sorted(set.intersection(*lists)) if lists else None,
        "sign_in": line["sign_in"] | ({"require": sorted(required)} if required else {}),
    }
    if changed := [name for name, value in stricter.items() if getattr(tenant, name) != value]:
        Tenant.objects.filter(id=tenant.id).update(**stricter)
        record("tenant.changed", None, actor=actor, changed=changed)
    return Counter({"tenants' settings tightened": len(changed)})


def tighten_again(lines: Lines, *, actor: Actor) -> Counter[str]:
    done, latest = Counter[str](), {line["scope"]: line for line in lines}
    for scope_id in Scope.objects.filter(id__in=latest).values_list("id", flat=True):
        scope, line = lock_scope(scope_id), latest[str(scope_id)]
        stricter = _stricter(scope, line)
        changed = [name for name, value in stricter.items() if getattr(scope, name) != value]
        gone = [each.id for each in scope.grants.all() if [str(each.principal_id), each.right] not in line["grants"]]
        if changed or gone:
            scope.grants.filter(id__in=gone).delete()
            Scope.objects.filter(id=scope_id).update(**stricter)
            (scope := lock_scope(scope_id)).move_head()
            record("scope.changed", scope, actor=actor, scope_id=scope_id, changed=changed + ["grants"] * bool(gone))
            lifecycle.policy_changed(scope, actor=actor)
            done["scopes tightened"] += 1
    return done


def _stricter(scope: Scope, line: dict[str, Any]) -> dict[str, Any]:
    """Returns each setting as the backup or the ledger has it, whichever lets less through."""
    usual, theirs = current_tenant().contacts, line["restricted"]
    seeing = {field: [h for h in handles if h in theirs.get(field, [h])] for field, handles in scope.restricted.items()}
    named = {name: Principal.objects.filter(id=line[f"{name}_id"]).first() for name in ("writer", "rollback_owner")}
    return {
        "is_active": scope.is_active and line["is_active"],
        "quorum": max(scope.quorum, line["quorum"]),
        "each_team": scope.each_team or line.get("each_team", False),
        "confirm_hours": min(scope.confirm_hours, line.get("confirm_hours", scope.confirm_hours)),
        "allowed_contacts": [each for each in scope.allowed_contacts if each in line.get("allowed_contacts", ())],
        "self_approval": scope.self_approval and line["self_approval"],
        "main_only": scope.main_only or line["main_only"],
        "require": [name for name in Requirement.values if name in (*scope.require, *line["require"])],
        "restricted": theirs | seeing,
        "contacts": line["contacts"]
        if is_laxer(scope.contacts or usual, line["contacts"] or usual)
        else scope.contacts,
        **{name: principal for name, principal in named.items() if principal},
    }


def quarantine_again(lines: Lines, *, actor: Actor) -> Counter[str]:
    stopped = [entry for entry, is_on in {line["entry"]: line["on"] for line in lines}.items() if is_on]
    return _quarantine(stopped, "It was quarantined after the backup was made.", actor)


def withhold_rolled_back(lines: Lines, *, actor: Actor) -> Counter[str]:
    """Quarantines each version that was later rolled back, for a person to roll back again."""
    undone = {(entry, version) for line in lines for entry, version in line["versions"].items()}
    entries = Entry.objects.filter(id__in=[entry for entry, _ in undone]).values_list("id", "version")
    still_live = [entry for entry, version in entries if (str(entry), version) in undone]
    return _quarantine(still_live, "Its card was rolled back after the backup was made.", actor)


def _quarantine(ids: list[Any], reason: str, actor: Actor) -> Counter[str]:
    entries = list(Entry.objects.filter(id__in=ids, quarantined_at=None, retired=False))
    for entry in entries:
        mark_quarantine(scope := lock_scope(entry.scope_id), entry, on=True, reason=reason, actor=actor)
        lifecycle.entries_changed(scope, [], actor=actor)
    return Counter({"entries quarantined": len(entries)})
