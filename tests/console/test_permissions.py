"""Every console route against every role, a stranger, and another tenant."""

import json
from functools import cache

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from corrections.models import Passage
from memgov.console.site import site
from memgov.core.models import Job
from memgov.notify.models import Notice, Webhook
from memgov.store.models import Scope, Subject
from memgov.tenancy.models import AccessChange, Token
from tests.cards import failed, open_card, published, ready, rejected
from tests.sources.cast import add_source
from tests.world import BOARD, CALLS, SHARED, SIGNED, World, add, case

APPROVER, PROPOSER, WRITER, OWNER, ADMIN = {"asha"}, {"ben"}, {"wanda"}, {"rolf"}, {"adam"}
READERS = APPROVER | PROPOSER | WRITER | OWNER
PEOPLE = READERS | ADMIN | {"cora", "audrey", "otto"}


def card(make):
    return lambda world: [make(world, world.bot.acting_for("ben"))["id"]]


def who(handle):
    return lambda world: [world.principal(handle).id]


def token(world):
    world.caller("ben")
    with world.inside():
        return [world.principal("ben").id, Token.objects.filter(principal__handle="ben").latest("created_at").id]


def scope(world):
    with world.inside():
        return [Scope.objects.get(name="signed").id]


def dead_job(world):
    with world.inside():
        return [Job.objects.create(name="x", target=scope(world)[0], state="dead", due_at="2020-01-01T00:00Z").id]


def notice(world):
    with world.inside():
        return [Notice.objects.create(recipient=world.principal("asha"), topic="t", message="m").id]


def entry(world):
    return [world.seed(scope=SIGNED)["id"]]


def keyed(world):
    return [each["id"] for each in world.bot.entries(SIGNED) if each["key"] == "k"]


def rival(world, proposer, **more):
    if not keyed(world):
        world.seed(scope=SIGNED, key="k")
    return proposer.propose(add(f"Rival {world.count('card.proposed')}.", key="k", **more), scope=SIGNED)


def webhook(world):
    with world.inside():
        return [Webhook.objects.create(url="http://127.0.0.1/").id]


def suggestion(world):
    return [world.bot.acting_for("ben").propose(add("Likes tea."), scope="user/ben")["id"]]


def session(world):
    return [world.bot.acting_for("ben").session().split("/")[-1]]


def destroyed(world):
    made = world.cora.post("/erasures", principal="abe").json()
    world.work()
    return [made["id"]]


def subject(world):
    world.consent("c-1")
    with world.inside():
        return [Subject.objects.get(ref="c-1").id]


def source(world):
    return [add_source(world, scopes=[SHARED])["id"]]


def passage(world):
    source(world)
    with world.inside():
        return [Passage.objects.latest("created_at").id]


def correction(world):
    sent = world.ben.post("/corrections", text="That is out of date.", scope=SIGNED).json()
    world.work()
    return [sent["id"]]


def access_request(world):
    with world.inside():
        adam = world.principal("adam")
        return [AccessChange.objects.create(of="roles", state="waiting", by=adam, principal=adam, names=["auditor"]).id]


def fixed(*arguments):
    return lambda world: list(arguments)


# The route's name: its method, its arguments, and who may use it.
ROUTES = {
    **dict.fromkeys(
        ["index", "code", "authenticator", "password_change", "recall", "inbox", "dashboard", "golden_sets"],
        ("GET", fixed(), PEOPLE),
    ),
    **{
        f"{name}_changelist": ("GET", fixed(), PEOPLE)
        for name in ("corrections_card", "store_entry", "corrections_receipt", "audit_event")
    },
    **{f"{name}_changelist": ("GET", fixed(), ADMIN) for name in ("tenancy_principal", "store_scope", "core_job")},
    "manifest": ("GET", fixed(), PEOPLE - PROPOSER - {"otto"}),
    "logout": ("POST", fixed(), PEOPLE),
    "dismiss_all": ("POST", fixed(), PEOPLE),
    "reject_many": ("POST", fixed(), APPROVER),
    "card_keep": ("POST", card(published), APPROVER | OWNER | ADMIN),
    "case_bisect": ("POST", lambda world: [published(world)["cases"][0]["id"]], APPROVER | OWNER | WRITER | ADMIN),
    "correct": ("POST", fixed(), PEOPLE),
    "correction_settle": ("POST", correction, APPROVER | PROPOSER),
    "sources": ("GET", fixed(), PEOPLE),
    "source": ("GET", source, APPROVER | ADMIN),
    "passage": ("GET", passage, APPROVER | ADMIN),
    **dict.fromkeys(["source_edition", "source_retire"], ("POST", source, APPROVER | ADMIN)),
    "card_markdown": ("GET", card(open_card), READERS),
    "card_comment": ("POST", card(open_card), READERS),
    **dict.fromkeys(
        ["card_send_back", "card_claim", "card_unclaim", "card_try", "card_end_trial"],
        ("POST", card(open_card), APPROVER),
    ),
    **dict.fromkeys(["card_move", "card_add_case", "card_narrow"], ("POST", card(open_card), APPROVER | PROPOSER)),
    "away": ("POST", fixed(), PEOPLE),
    "card_except": ("POST", card(lambda *both: rival(*both, applies={"region": ["eu"]})), APPROVER | PROPOSER),
    "card_supersede": ("POST", card(rival), APPROVER | PROPOSER),
    **dict.fromkeys(["entry_quarantine", "entry_release"], ("POST", entry, APPROVER | OWNER | ADMIN)),
    "entry_restore": ("POST", entry, READERS),
    **dict.fromkeys(["entry_reads", "entry_reads_csv"], ("GET", entry, PEOPLE - PROPOSER - {"otto"})),
    "entry_flag": ("POST", entry, READERS),
    "entry_tend": ("POST", entry, WRITER),
    **dict.fromkeys(
        [
            "memory",
            "reviews",
            "agents",
            "context",
            "sessions",
            "journal",
            "handoffs",
            "files",
            "file_add",
            "boards",
            "graph",
        ],
        ("GET", fixed(), PEOPLE),
    ),
    "memory_rhythm": ("POST", fixed(), PEOPLE),
    "suggestion_answer": ("POST", suggestion, PROPOSER),
    "review": ("GET", scope, WRITER),
    **dict.fromkeys(["review_decide", "review_finish"], ("POST", scope, WRITER)),
    **dict.fromkeys(["agent", "agent_contract", "agent_reads"], ("GET", who("kiosk"), ADMIN)),
    "agent_switch": ("POST", who("kiosk"), ADMIN),
    "import": ("GET", fixed(), PEOPLE),
    "import_undo": (
        "POST",
        lambda world: [world.ben.upload({f"{world.count('scope.imported')}.md": "Tea."}, "user/ben")["id"]],
        PROPOSER,
    ),
    "export": ("GET", fixed(), READERS),
    "card_drop": ("POST", card(open_card), APPROVER | PROPOSER),
    "session": ("GET", session, PROPOSER | ADMIN),
    "session_stop": ("POST", session, PROPOSER | ADMIN),
    "pass": ("GET", scope, WRITER),
    "pass_finish": ("POST", scope, WRITER),
    "episode_promote": (
        "POST",
        lambda world: [world.ben.remember("user/ben", "It rained.", kind="episode")["id"]],
        PROPOSER,
    ),
    "file": ("GET", lambda world: [world.seed(scope=SIGNED, kind="file", key="a.md")["id"]], READERS),
    "board": ("GET", lambda world: [world.scope(BOARD).id], APPROVER | PROPOSER),
    "golden": ("GET", scope, READERS),
    "golden_run": ("POST", scope, APPROVER | WRITER | OWNER),
    **dict.fromkeys(["subjects", "erase"], ("GET", fixed(), {"cora"})),
    **dict.fromkeys(["subject", "subject_export"], ("GET", subject, {"cora"})),
    "subject_withdraw": ("POST", subject, {"cora"}),
    "erasures": ("GET", fixed(), {"cora", "audrey"}),
    "erasure": ("GET", lambda world: [world.cora.post("/erasures", principal="abe").json()["id"]], {"cora", "audrey"}),
    "erasure_certificate": ("POST", destroyed, {"cora", "audrey"}),
    "hold_lift": (
        "POST",
        lambda world: [world.cora.post("/holds", principal="amir", reason="x").json()["id"]],
        {"cora"},
    ),
    "entry_forget": ("POST", lambda world: [world.ben.remember("user/ben", "It snowed.")["id"]], PROPOSER),
    "inspection": ("GET", fixed(), {"audrey"}),
    "outbound": ("GET", fixed(), ADMIN | {"cora", "audrey"}),
    "webhooks": ("GET", fixed(), ADMIN),
    "webhook_retry": ("POST", webhook, ADMIN),
    "webhook_remove": ("POST", webhook, ADMIN),
    "dismiss": ("POST", notice, APPROVER),
    "card_write": ("GET", fixed(), READERS),
    "card": ("GET", card(open_card), READERS),
    "card_progress": ("GET", card(open_card), READERS),
    "card_edit": ("GET", card(open_card), APPROVER | PROPOSER),
    "card_complete": ("POST", card(open_card), APPROVER | PROPOSER),
    "card_approve": ("POST", card(open_card), APPROVER),
    "card_reject": ("POST", card(open_card), APPROVER),
    "card_withdraw": ("POST", card(open_card), PROPOSER),
    "card_replay": ("POST", card(failed), APPROVER | PROPOSER | WRITER),
    "card_publish": ("POST", card(ready), WRITER),
    "card_rollback": ("POST", card(published), APPROVER | OWNER | ADMIN),
    "card_reopen": ("POST", card(rejected), APPROVER | PROPOSER),
    "entry": ("GET", entry, READERS),
    "receipt": ("GET", lambda world: [published(world)["receipt"]["id"]], READERS | ADMIN | {"audrey"}),
    "principal_add": ("GET", fixed("person"), ADMIN),
    "principal": ("GET", who("ben"), ADMIN | PROPOSER),
    "principal_link": ("POST", who("amir"), ADMIN),
    "principal_active": ("POST", who("omar"), ADMIN),
    "principal_hand_on": ("POST", who("omar"), ADMIN),
    "token_make": ("POST", who("ben"), PROPOSER),
    "token_revoke": ("POST", token, ADMIN | PROPOSER),
    "scope_add": ("GET", fixed("shared"), ADMIN),
    "scope": ("GET", scope, ADMIN),
    "access_answer": ("POST", access_request, {"cora"}),
    "job_retry": ("POST", dead_job, ADMIN),
}


@pytest.fixture(scope="module")
def acme():
    """One tenant for the whole table, so that each person signs in once."""
    return World()


signed_in = cache(World.browser)


# These need the entailment model's results, so `test_checks.py` tries each role on them.
WITH_THE_MODEL = ("approve_clear", "card_carry", "source_draft")


def test_the_table_has_every_route():
    assert {route.name for route in site.get_urls()} == {*ROUTES, *WITH_THE_MODEL, "login", "link", "oidc"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ROUTES)
def test_each_role_gets_what_it_should(acme, request, name):
    method, make, allowed = ROUTES[name]
    query = f"?scope={SIGNED}" if name in ("card_write", "export") else ""
    if name == "manifest":
        entry(acme)
        query = f"?id={acme.bot.post('/recall', query='LLP').json()['manifest']}"

    def send(browser, arguments):
        path = reverse(f"admin:{name}", args=arguments) + query
        if name == "source_edition":
            form["file"] = SimpleUploadedFile("a.md", b"Refunds take a week.")
        return browser.get(path) if method == "GET" else browser.post(path, form)

    def is_refused(world, handle, arguments):
        browser = world.browser(handle) if name == "logout" else signed_in(world, handle)
        before = world.count("request.refused")
        reply = send(browser, arguments)
        if world.count("request.refused") > before:
            assert reply.status_code in (200, 302, 403, 404), handle  # a form shows its refusal in a banner
            return True
        assert reply.status_code in (200, 302), handle
        assert name == "logout" or not reply.get("Location", "").startswith("/admin/login/"), handle
        return False

    arguments = make(acme)
    form = {"revision": 1, "reason": "Because.", "text": "Hello.", "version": 1, "to": 1, "scope": SIGNED}
    form["case"] = json.dumps(case("x"))
    form |= {
        "verb": "keep",
        "drop": 0,
        "purpose": CALLS,
        "review_days": 30,
        "pass_days": 7,
        "cold_days": 90,
        "kind": "fact",
        "rest": 1,
        "seen_at": "2100-01-01T00:00:00Z",
    }
    if name in ("review_decide", "review_finish"):
        form["entry"] = entry(acme)[0]
    if name == "card_try":
        acme.fleet["agents"][0]["staging"] = True
        acme.apply()
        form |= {"agent": "bot", "hours": 1}
    if name == "card_narrow":
        form["applies"] = "region: eu"
    if name in ("card_supersede", "card_except"):
        form["entry"] = keyed(acme)[0]
    if name == "card_approve":
        form["compatible"] = [each["id"] for each in acme.bot.entries(SIGNED)]
    if name == "reject_many":
        form["card"] = open_card(acme)["id"]
    assert send(Client(), arguments)["Location"].startswith("/admin/login/")
    assert {handle for handle in PEOPLE - allowed if not is_refused(acme, handle, arguments)} == set()
    if name not in ("principal_add", "scope_add") and arguments:
        assert is_refused(request.getfixturevalue("globex"), min(allowed), arguments)
    for number, handle in enumerate(sorted(allowed)):
        assert not is_refused(acme, handle, make(acme) if number and method == "POST" else arguments), handle
