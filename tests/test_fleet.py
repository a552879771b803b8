import secrets

import pytest

from memgov.core.errors import Refusal
from memgov.interchange.fleet.apply import apply_fleet
from memgov.interchange.fleet.file import read_fleet
from memgov.tenancy.models import Tenant
from tests.world import KYC, OLD, SHARED, body_of, refused

WHOLE = """\
tenant: NAME
contacts: refuse
people:
  - {handle: asha, name: Åsha Rao, email: asha@example.com, roles: [admin, compliance]}
  - {handle: no}
teams:
  - {handle: kyc-leads, members: [asha, no]}
purposes: [call-preparation]
agents:
  - handle: kyc-bot
    owner: asha
    acts_for: [no, "*"]
    capabilities: []
scopes:
  - address: workflow/kyc
    writer: publisher
    approvers: [kyc-leads]
    rollback_owner: asha
    readers: [kyc-bot]
    require: [source, corrected, known_good, boundary]
    replay: {runner: http, url: "https://agent.example.com/replay"}
  - {address: board/research, members: [kyc-bot, no]}
"""


@pytest.fixture
def name():
    return f"t{secrets.token_hex(6)}"


def apply(text, name, encoding="utf-8", **options):
    return apply_fleet(read_fleet(text.replace("NAME", name).encode(encoding)), **options)


def test_it_makes_a_tenant_and_a_second_run_changes_nothing(name):
    assert apply(WHOLE, name).changes == [
        f"+ tenant {name}",
        f"~ tenant {name}: purposes",
        "+ person asha",
        "+ person no",
        "+ agent kyc-bot",
        "+ team kyc-leads",
        "+ scope workflow/kyc",
        "+ scope board/research",
    ]
    assert apply(WHOLE, name).changes == []


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\n\n")])
def test_a_file_as_windows_saves_it_means_the_same(name, encoding, newline):
    apply(WHOLE, name)
    assert apply(WHOLE.replace("\n", newline), name, encoding).changes == []


def test_a_file_in_a_legacy_encoding_is_refused_with_the_cause(name):
    with pytest.raises(Refusal, match=r"line 4: .*Save the file as UTF-8"):
        apply(WHOLE, name, "cp1252")


def test_a_dry_run_reports_the_changes_and_makes_none(name):
    planned = apply(WHOLE, name, dry_run=True).changes
    assert not Tenant.objects.filter(name=name).exists()
    assert planned == apply(WHOLE, name).changes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    writer: publisher", "    writter: publisher", r"line 16, scopes\[0\].writter: Unknown field"),
        ("    writer: publisher", "    writer: kyc-bot", r"line 16, scopes\[0\].writer: kyc-bot is an agent"),
        ("approvers: [kyc-leads]", "approvers: [kyc-bot]", r"line 17, scopes\[0\].approvers: kyc-bot is an agent"),
        ("approvers: [kyc-leads]", "approvers: kyc-leads", r"line 17, .*Must be a list"),
        ("readers: [kyc-bot]", "readers: [ghost]", r"line 19, .*Nobody has the handle ghost"),
        ("readers: [kyc-bot]", "quorum: 0", r"line 19, scopes\[0\].quorum"),
        ("readers: [kyc-bot]", "writer: asha", r"line 19: .*duplicate key"),
        ("workflow/kyc", "user/asha", r"line 15, .*made on first use"),
        ("{handle: no}", "{handle: Ben}", r"line 5, people\[1\].handle: Must be .*lower-case"),
        ("{handle: no}", "{handle: 007}", r"line 5, .*put it in quotes"),
        ("{handle: no}", "{handle: asha}", r"line 5, .*asha is listed twice"),
        ("{handle: no}", "{handle: publisher}", r"line 5, .*already the handle of a built-in process"),
        ("{handle: no}", '{handle: no, name: "a\\0"}', r"line 5, people\[1\].name: Holds a NUL"),
        ("{handle: no}", "{handle: no\0}", r"line 5: .*control character"),
        ("[admin, compliance]", "[root]", r"line 4, people\[0\].roles\[0\]"),
        ('[no, "*"]', "[No]", r"line 12, agents\[0\].acts_for\[0\]: Must be .*lower-case"),
        ("    owner: asha\n    acts", "\towner: asha\n    acts", r"line 11: .*not tabs"),
        ("tenant: NAME", "tenant: !!python/object/apply:os.getcwd []", r"line 1: This is not valid YAML"),
        ("tenant: NAME", "tenant:\N{NO-BREAK SPACE}NAME", "Line 1 has a no-break space"),
        (WHOLE, "", "line 1: The file is empty"),
        (WHOLE, "- tenant", "line 1, the file: Must be an object"),
        (WHOLE, "[" * 5000, "nested too deeply"),
        (WHOLE, "#" * 2**21 + "\n", "at most 2 MB"),
    ],
    ids=range(23),
)
def test_a_bad_file_names_its_line_and_changes_nothing(name, old, new, message):
    with pytest.raises(Refusal, match=message):
        apply(WHOLE.replace(old, new), name)
    assert not Tenant.objects.filter(name=name).exists()


def test_only_prune_deactivates_and_listing_it_again_brings_it_back(acme):
    acme.seed()
    scope, person = acme.fleet["scopes"].pop(0), acme.fleet["people"].pop()
    assert acme.apply().changes == []
    assert acme.apply(prune=True).changes == ["- person otto: deactivated", f"- scope {KYC}: deactivated"]
    refused(acme.bot.get(f"/entries?scope={KYC}"), 403, "scope_forbidden")
    acme.fleet["scopes"].append(scope)
    acme.fleet["people"].append(person)
    assert acme.apply().changes == ["~ person otto: reactivated", f"~ scope {KYC}: reactivated"]
    assert acme.bot.recall() == [OLD]


def test_it_warns_where_barring_one_person_would_block_a_card(acme):
    assert acme.apply().warnings == []
    (warning,) = acme.configure(SHARED, quorum=3).warnings
    assert "a card that an approver writes cannot be approved" in warning
    assert "no card can be approved" in acme.configure(SHARED, quorum=4).warnings[0]


def test_a_new_owner_takes_over_an_agents_scope(acme):
    acme.bot.remember("agent/bot", "Tea.")
    acme.fleet["agents"][0]["owner"] = "otto"
    assert acme.apply().changes == ["~ agent bot: owner"]
    refused(acme.omar.get("/entries?scope=agent/bot"), 403, "scope_forbidden")
    assert len(body_of(acme.otto.get("/entries?scope=agent/bot"))["items"]) == 1
