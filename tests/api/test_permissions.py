"""Every route against every role, and against another tenant."""

from datetime import UTC, datetime, timedelta

import pytest

from corrections.models import Finding, Source
from memgov.api.rest import api
from tests.cards import failed, open_card, published, ready, rejected
from tests.sources.cast import add_source, file_of
from tests.world import CALLS, KYC, NEW, OLD, SIGNED, Caller, add, body_of, refused, replace

APPROVERS, WRITER, ROLLBACK_OWNER, PROPOSER, ADMIN = {"asha"}, {"wanda"}, {"rolf"}, {"bot"}, {"adam"}
DECIDERS = APPROVERS | WRITER | ROLLBACK_OWNER
READERS = DECIDERS | PROPOSER | {"ben"}
SEE_CARD = DECIDERS | PROPOSER
STOPPERS = APPROVERS | ROLLBACK_OWNER | ADMIN
CAST = READERS | ADMIN | {"cora", "audrey", "omar", "scribe", "otto"}
OFFICER = {"cora"}
SOURCERS, AGENTS = APPROVERS | ADMIN, {"bot", "scribe"}
MANAGERS = ADMIN | {"omar"}
KEEPERS, MEMBERS, OWN = {"bot", "omar"}, {"bot", "scribe", "ben", "asha"}, {"scope": "agent/bot"}
SOON = (datetime.now(UTC) + timedelta(days=9)).isoformat()
AT, WHY = {"revision": 1}, {"reason": "Because."}


def card_to_try(world):
    world.fleet["agents"][0]["staging"] = True
    world.apply()
    return open_card(world)


def entry(world):
    return world.seed(scope=SIGNED)


def review(world):
    """A review in which one entry has been kept."""
    kept, scope_id = entry(world)["id"], str(world.scope(SIGNED).id)
    body_of(world.wanda.post(f"/reviews/{scope_id}/decisions", verb="keep", entry=kept, version=1))
    return {"id": scope_id, "entry": kept}


def manifest(world):
    entry(world)
    return {"id": body_of(world.bot.post("/recall", query="LLP"))["manifest"]}


def run(world):
    return body_of(world.bot.post("/runs", result="success"), 201)


def session(world):
    path = world.bot.session()
    body_of(world.bot.put(f"{path}/state/k", value=1))
    return {"id": path.split("/")[-1]}


def episode(world):
    return world.bot.remember("agent/bot", "It happened.", kind="episode")


def documents(world):
    for kind, key in (("file", "a.md"), ("handoff", "t"), ("skill", "research")):
        world.omar.remember("agent/bot", "Hello.", kind=kind, key=key)
    return nothing(world)


def subject(world):
    world.consent("c-1")
    return nothing(world)


def erasure(world):
    subject(world)
    return body_of(world.cora.post("/erasures", subject="c-1"))


def destroyed(world):
    made = erasure(world)
    world.work()
    return made


def hold(world):
    return body_of(world.cora.post("/holds", principal="ben", **WHY), 201)


def source(world):
    return add_source(world, scopes=[SIGNED])


def finding(world):
    """Made by hand, since the models are off."""
    added, stored = source(world), entry(world)
    with world.inside():
        edition = Source.objects.get(id=added["id"]).current
        found = Finding.objects.create(
            edition=edition, entry_id=stored["id"], version=1, statement=0, result="no_longer_supported"
        )
    return added | {"finding": found.id}


def correction(world):
    return body_of(world.bot.acting_for("ben").post("/corrections", text="Wrong.", scope=SIGNED), 201)


def golden_case(world):
    made = published(world)["cases"][0]
    body_of(world.asha.post(f"/cases/{made['id']}/bisect"), 202)
    return made


def nothing(world):
    return {"id": ""}


# Method, route, query, body, what it acts on, who succeeds, and who else can see it and so gets 403 and not 404.
ROUTES = [
    ("POST", "/entries", "", {"scope": SIGNED, "text": NEW}, nothing, READERS, CAST),
    ("GET", "/entries", f"scope={SIGNED}", None, nothing, READERS, CAST),
    ("GET", "/entries/{id}", "", None, entry, READERS, set()),
    ("PATCH", "/entries/{id}", "", {"version": 1, "text": NEW}, entry, READERS, set()),
    ("DELETE", "/entries/{id}", "version=1", None, entry, READERS, set()),
    ("GET", "/entries/{id}/versions", "", None, entry, READERS, set()),
    ("POST", "/entries/{id}/restore", "", {"version": 1, "to": 1}, entry, READERS, set()),
    ("POST", "/entries/{id}/quarantine", "", WHY, entry, STOPPERS, READERS),
    ("POST", "/entries/{id}/release", "", WHY, entry, STOPPERS, READERS),
    ("GET", "/entries/{id}/reads", "", None, entry, STOPPERS | WRITER | {"cora", "audrey"}, READERS),
    ("GET", "/entries/{id}/readers", "", None, entry, STOPPERS | WRITER | {"cora", "audrey"}, READERS),
    ("POST", "/entries/{id}/flag", "", WHY, entry, READERS, set()),
    ("GET", "/entries/{id}/flags", "", None, entry, READERS, set()),
    ("POST", "/entries/{id}/keep", "", {"version": 1}, entry, WRITER, READERS),
    ("GET", "/agents/{handle}", "", None, nothing, MANAGERS | PROPOSER, CAST),
    ("PUT", "/agents/{handle}/contract", "", {"version": 0, "contract": {}}, nothing, MANAGERS, CAST),
    ("POST", "/agents/{handle}/pause", "", None, nothing, MANAGERS, CAST),
    ("POST", "/agents/{handle}/resume", "", WHY, nothing, MANAGERS, CAST),
    ("POST", "/runs", "", {"result": "success"}, nothing, {"bot", "scribe"}, CAST),
    ("POST", "/events", "", {"tool": "mail.send", "status": "ok"}, nothing, {"bot", "scribe"}, CAST),
    ("GET", "/events", "", None, nothing, CAST, set()),
    ("GET", "/runs", "agent=bot", None, nothing, MANAGERS | PROPOSER, CAST),
    ("GET", "/runs/{id}", "", None, run, MANAGERS | PROPOSER, set()),
    ("POST", "/context", "", {"scopes": [SIGNED]}, nothing, READERS, CAST),
    ("GET", "/me", "", None, nothing, CAST, set()),
    (
        "POST",
        "/imports",
        "",
        {"scope": SIGNED, "files": [{"path": "a.md", "content_base64": "eA=="}]},
        nothing,
        READERS,
        CAST,
    ),
    ("POST", "/imports/{id}/undo", "", None, lambda world: world.bot.upload({"a.md": "Tea."}), PROPOSER, set()),
    *(("GET", path, f"scope={SIGNED}", None, nothing, READERS, CAST) for path in ("/exports", "/sync")),
    ("POST", "/sync", "", {"scope": SIGNED, "files": []}, nothing, READERS, CAST),
    ("POST", "/cards/{id}/drop", "", {**AT, "changes": [0]}, open_card, PROPOSER | APPROVERS, SEE_CARD),
    (
        "POST",
        "/cards/{id}/narrow",
        "",
        {**AT, "applies": {"region": ["eu"]}},
        open_card,
        PROPOSER | APPROVERS,
        SEE_CARD,
    ),
    ("POST", "/cards/{id}/trials", "", {**AT, "agent": "bot"}, card_to_try, APPROVERS, SEE_CARD),
    ("DELETE", "/cards/{id}/trials", "", None, open_card, APPROVERS, SEE_CARD),
    ("PUT", "/me/away", "", {"stand_in": "amir", "until": SOON}, nothing, CAST - AGENTS, AGENTS),
    ("DELETE", "/me/away", "", None, nothing, CAST - AGENTS, AGENTS),
    ("GET", "/reviews", "", None, nothing, CAST, set()),
    ("GET", "/reviews/{id}/entries", "", None, review, WRITER, set()),
    ("POST", "/reviews/{id}/decisions", "", {"verb": "keep", "version": 1}, review, WRITER, set()),
    ("DELETE", "/reviews/{id}/decisions/{entry}", "", None, review, WRITER, set()),
    ("POST", "/reviews/{id}/finish", "", {"seen_at": SOON, "keep_rest": True}, review, WRITER, set()),
    ("POST", "/sessions", "", {"use_case": "x"}, nothing, CAST, set()),
    *(("GET", f"/sessions/{{id}}{path}", "", None, session, PROPOSER, set()) for path in ("", "/trace")),
    *(("DELETE", f"/sessions/{{id}}{path}", "", None, session, PROPOSER, set()) for path in ("", "/state/{key}")),
    *(
        ("POST", f"/sessions/{{id}}/{verb}", "", None, session, PROPOSER, set())
        for verb in ("extend", "suspend", "resume", "close")
    ),
    ("PUT", "/sessions/{id}/state/{key}", "", {"value": 1}, session, PROPOSER, set()),
    ("POST", "/sessions/{id}/promote", "", {"from": "k"}, session, PROPOSER, set()),
    ("POST", "/journal", "", {**OWN, "text": "Hello."}, nothing, KEEPERS, CAST),
    ("POST", "/journal/{id}/promote", "", None, episode, KEEPERS, set()),
    ("GET", "/journal/pass", "scope=agent/bot", None, nothing, {"omar"}, CAST),
    ("POST", "/journal/pass", "", {**OWN, "until": "2026-01-01T00:00:00Z"}, nothing, {"omar"}, CAST),
    *(
        ("GET", path, "scope=agent/bot", None, documents, KEEPERS, CAST)
        for path in (
            "/journal",
            "/files",
            "/files/{path}",
            "/handoffs",
            "/handoffs/{task}",
            "/skills",
            "/skills/{name}",
        )
    ),
    ("PUT", "/files/{path}", "", {**OWN, "text": "Hello."}, nothing, KEEPERS, CAST),
    ("PUT", "/handoffs/{task}", "", {**OWN, "goal": "Hello."}, nothing, KEEPERS, CAST),
    ("POST", "/boards/{name}/notes", "", {"key": "k", "values": ["a"]}, nothing, MEMBERS, CAST),
    ("GET", "/boards/{name}/changes", "", None, nothing, MEMBERS, CAST),
    ("GET", "/graph/ontology", "", None, nothing, CAST, set()),
    ("GET", "/graph", "entity=person:a&scope=agent/bot", None, nothing, KEEPERS, CAST),
    (
        "POST",
        "/graph/facts",
        "",
        {**OWN, "subject": "person:a", "relation": "city", "object": "b"},
        nothing,
        KEEPERS,
        CAST,
    ),
    ("POST", "/screen", "", {"text": NEW}, nothing, CAST, set()),
    ("POST", "/cards/{id}/send-back", "", WHY, open_card, APPROVERS, SEE_CARD),
    ("POST", "/cards/{id}/comments", "", {"text": "Hello."}, open_card, SEE_CARD, set()),
    ("POST", "/recall", "", {"query": "LLP", "scopes": [SIGNED]}, nothing, READERS, CAST),
    ("GET", "/manifests/{id}", "", None, manifest, PROPOSER | APPROVERS, set()),
    ("POST", "/cards", "", {"scope": SIGNED, "changes": [add(NEW)]}, nothing, READERS, CAST),
    ("GET", "/cards", f"scope={SIGNED}", None, nothing, READERS, CAST),
    ("GET", "/cards/{id}", "", None, open_card, SEE_CARD, set()),
    ("PATCH", "/cards/{id}", "", {**AT, "source": "New"}, open_card, PROPOSER | APPROVERS, SEE_CARD),
    ("POST", "/cards/{id}/approve", "", AT, open_card, APPROVERS, SEE_CARD),
    ("POST", "/cards/{id}/reject", "", WHY, open_card, APPROVERS, SEE_CARD),
    ("POST", "/cards/{id}/withdraw", "", WHY, open_card, PROPOSER, SEE_CARD),
    ("POST", "/cards/{id}/replay", "", AT, failed, PROPOSER | APPROVERS | WRITER, SEE_CARD),
    ("POST", "/cards/{id}/publish", "", AT, ready, WRITER, SEE_CARD),
    ("POST", "/cards/{id}/rollback", "", WHY, published, STOPPERS, SEE_CARD),
    ("POST", "/cards/{id}/reopen", "", AT, rejected, APPROVERS, SEE_CARD),
    (
        "POST",
        "/subjects/{ref}/consents",
        "",
        {"purpose": CALLS, "basis": "consent", "evidence": "x"},
        nothing,
        OFFICER,
        CAST,
    ),
    ("DELETE", "/subjects/{ref}/consents/{purpose}", "", None, subject, OFFICER, CAST),
    *(("GET", f"/subjects/{{ref}}/{part}", "", None, subject, OFFICER, CAST) for part in ("consents", "export")),
    ("POST", "/mentions", "", {"terms": ["Priya"]}, nothing, OFFICER, CAST),
    ("POST", "/erasures", "", {"subject": "c-1"}, subject, OFFICER, CAST),
    ("GET", "/erasures/{id}", "", None, erasure, OFFICER | {"audrey"}, set()),
    ("GET", "/erasures/{id}/certificate", "", None, destroyed, OFFICER | {"audrey"}, set()),
    ("POST", "/holds", "", {"subject": "c-1", **WHY}, subject, OFFICER, CAST),
    ("DELETE", "/holds/{id}", "", None, hold, OFFICER, CAST),
    ("GET", "/cases", f"scope={SIGNED}", None, nothing, READERS, CAST),
    ("POST", "/sources", "", {"name": "A", "scopes": [SIGNED], "file": file_of(NEW)}, nothing, SOURCERS, CAST),
    ("POST", "/corrections", "", {"text": "Wrong.", "scope": SIGNED}, nothing, READERS, CAST),
    ("GET", "/corrections", "", None, nothing, CAST, set()),
    ("GET", "/corrections/{id}", "", None, correction, APPROVERS | PROPOSER | {"ben"}, set()),
    ("POST", "/feedback", "", {"outcome": "good"}, manifest, PROPOSER, APPROVERS),
    ("GET", "/cards/{id}/impact", "", None, open_card, APPROVERS, SEE_CARD),
    ("GET", "/cards/{id}/outcome", "", None, published, SEE_CARD | ADMIN, set()),
    *((method, "/cases/{id}/bisect", "", None, golden_case, DECIDERS | ADMIN, READERS) for method in ("GET", "POST")),
    ("GET", "/sources", "", None, nothing, CAST, set()),
    ("POST", "/sources/check", "", {"scope": SIGNED, "text": NEW}, nothing, READERS | ADMIN, CAST),
    *(("GET", f"/sources/{{id}}{path}", "", None, source, SOURCERS, set()) for path in ("", "/findings")),
    ("DELETE", "/sources/{id}", "", None, source, SOURCERS, AGENTS),
    ("POST", "/sources/{id}/editions", "", {"file": file_of(NEW)}, source, SOURCERS, AGENTS),
    ("POST", "/sources/{id}/findings/{finding}/card", "", None, finding, APPROVERS, AGENTS | ADMIN),
]
NAMES = {"handle": "bot", "key": "k", "path": "a.md", "task": "t", "name": "research", "ref": "c-1", "purpose": CALLS}
each_route = pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route[0]} {route[1]}")

# The code of a route's 403, where the reason is not that the caller may not read the scope.
FORBIDDEN = {
    "not_rollback_owner": "POST /entries/{id}/quarantine, POST /entries/{id}/release, POST /cards/{id}/rollback",
    "not_answerable": "GET /entries/{id}/reads, GET /entries/{id}/readers, GET /cases/{id}/bisect, "
    "POST /cases/{id}/bisect",
    "not_reader": "POST /feedback",
    "not_owner": "POST /entries/{id}/keep",
    "not_agent_owner": "GET /agents/{handle}, PUT /agents/{handle}/contract, GET /runs, "
    "POST /agents/{handle}/pause, POST /agents/{handle}/resume",
    "agents_only": "POST /runs, POST /events",
    "not_proposer_or_approver": "PATCH /cards/{id}, POST /cards/{id}/drop, POST /cards/{id}/replay, "
    "POST /cards/{id}/narrow",
    "people_only": "PUT /me/away, DELETE /me/away",
    "not_approver": "POST /cards/{id}/approve, POST /cards/{id}/reject, POST /cards/{id}/send-back, "
    "GET /cards/{id}/impact, POST /cards/{id}/trials, DELETE /cards/{id}/trials",
    "not_proposer": "POST /cards/{id}/withdraw",
    "not_writer": "POST /cards/{id}/publish",
    "people_reopen": "POST /cards/{id}/reopen",
    "not_recorder": "POST /subjects/{ref}/consents, DELETE /subjects/{ref}/consents/{purpose}",
    "compliance_only": "GET /subjects/{ref}/consents, GET /subjects/{ref}/export, "
    "POST /mentions, POST /erasures, POST /holds, DELETE /holds/{id}",
}


def why_forbidden(method, path, handle):
    if path == "/journal/pass" and handle == "bot":  # it reads its own scope, which its owner looks after
        return "not_owner"
    if path.endswith("/card") and handle in ADMIN:  # who reads the findings, but proposes only where they read
        return "scope_forbidden"
    if path.startswith("/sources") and path != "/sources/check":
        return "agents_never_add_sources" if handle in AGENTS else "not_approver"
    listed = (code for code, routes in FORBIDDEN.items() if f"{method} {path}" in routes.split(", "))
    code = next(listed, "scope_forbidden")
    return "agents_never_approve" if (code, handle) == ("not_approver", "bot") and method != "GET" else code


def test_the_table_has_every_route():
    paths = api.get_openapi_schema(path_prefix="")["paths"]
    assert {(method.upper(), path) for path in paths for method in paths[path]} == {route[:2] for route in ROUTES}


@each_route
@pytest.mark.slow
def test_each_role_gets_what_it_should(acme, globex, route):
    method, path, query, body, make, allowed, told = route

    def call(caller, target, **headers):
        sent = body | {"manifest": target["id"]} if path == "/feedback" else body
        sent = body | {"entry": target["entry"]} if path.endswith("/decisions") else sent
        return caller.send(method, f"{path.format_map(target | NAMES)}?{query}", sent, **headers)

    target = make(acme)
    before = len(acme.events("request.refused"))
    for handle in sorted(CAST - allowed):
        why = (403, why_forbidden(method, path, handle)) if handle in told else (404, "not_found")
        refused(call(getattr(acme, handle), target), *why)
    assert len(acme.events("request.refused")) - before == len(CAST - allowed)

    for token in (
        "",
        "nonsense",
        acme.asha.token[:-4] + "0000",
        acme.asha.token.replace(f"_{acme.id}_", f"_{globex.id}_"),
    ):
        refused(call(Caller(token), target), 401, "no_valid_token")
    if target["id"]:
        for handle in sorted(allowed):
            refused(call(getattr(globex, handle), target), 404, "not_found")

    for handle in sorted(allowed):
        assert call(getattr(acme, handle), target, Idempotency_Key="k").status_code in (200, 201, 202), handle
        if method != "GET" and handle == min(allowed):
            assert call(getattr(acme, handle), target, Idempotency_Key="k").status_code in (200, 201, 202, 409)
        if method != "GET" and path.startswith(("/cards/", "/sources/")):
            target = make(acme)


def test_authority_is_checked_before_version_or_state(acme):
    stored, card = acme.seed(), acme.publish(add(NEW))
    refused(acme.otto.patch(f"/entries/{stored['id']}", version=9, text="x"), 404, "not_found")
    refused(
        acme.otto.post("/cards", scope=KYC, changes=[replace({**stored, "version": 9}, "x")]), 403, "scope_forbidden"
    )
    refused(acme.bot.press("approve", card, revision=9), 403, "agents_never_approve")


def test_two_tenants_with_the_same_addresses_share_nothing(acme, globex):
    acme.publish(add(OLD))
    (stored,) = acme.bot.entries()
    assert acme.bot.recall() == [stored["text"]]
    assert globex.bot.recall() == []
    for path in ("/entries", "/cards", "/cases"):
        assert body_of(acme.asha.get(path))["items"] != []
        assert body_of(globex.asha.get(path))["items"] == []
    refused(globex.bot.post("/cards", scope=KYC, changes=[replace(stored, NEW)]), 404, "not_found")


@pytest.mark.parametrize(("caller", "user"), [("bot", "otto"), ("bot", "nobody"), ("bot", "leads"), ("adam", "ben")])
def test_on_behalf_of_is_checked_against_acts_for(acme, caller, user):
    refused(getattr(acme, caller).acting_for(user).post("/recall", query="x"), 403, "not_acting_for")


def test_deactivation_ends_a_token_and_acting_for_that_person(acme):
    ben, bot = acme.ben, acme.bot.acting_for("ben")
    everyone = list(acme.fleet["people"])
    acme.fleet["people"] = [person for person in everyone if person["handle"] != "ben"]
    acme.apply(prune=True)
    refused(ben.get("/entries"), 401, "no_valid_token")
    refused(bot.get("/entries"), 403, "not_acting_for")
    acme.fleet["people"] = everyone
    acme.apply()
    refused(ben.get("/entries"), 401, "no_valid_token")
    body_of(bot.get("/entries"))
