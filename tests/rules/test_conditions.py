"""An entry can say where it applies, and reads, cases and checks respect that."""

import pytest
from django.utils import timezone

from tests.console.forms import text_of
from tests.search.conftest import way  # noqa: F401
from tests.sources.cast import add_source
from tests.world import KYC, World, add, body_of, case, refused, replace

GENERAL, IN_EU = "Call recordings are kept for 60 days.", "Call recordings are kept for 30 days."
OTHER, ASKED = "Recordings start with a beep.", "How long are call recordings kept?"
EU = {"region": ["eu", "uk"]}


def served(caller, **more):
    return sorted(caller.recall("recordings", **more))


def test_a_read_gets_the_general_entries_and_those_for_its_place_with_the_specific_in_place_of_the_general(acme, way):  # noqa: F811
    general = acme.seed(GENERAL, pinned=True)
    acme.seed(OTHER)
    before = timezone.now().isoformat()
    specific = acme.seed(IN_EU, applies=EU, overrides=general["id"], pinned=True)
    acme.bot.recall("recordings")
    acme.work()
    assert served(acme.bot, where={"region": "EU"}) == [IN_EU, OTHER]
    assert served(acme.bot, where={"region": "eu"}, as_of=timezone.now().isoformat()) == [IN_EU, OTHER]
    assert (
        served(acme.bot, where={"region": "us"})
        == served(acme.bot, where={"region": "eu"}, as_of=before)
        == [GENERAL, OTHER]
    )
    assert served(acme.bot) == served(acme.bot, where={"product": "pro"}) == [IN_EU, GENERAL, OTHER]
    assert [GENERAL in acme.bot.context(where={"region": each})["text"] for each in ("uk", "us")] == [False, True]
    assert f"only for region: eu, uk] {IN_EU}" in acme.bot.context()["text"]

    body_of(acme.rolf.post(f"/entries/{specific['id']}/quarantine", reason="Wrong."))
    assert served(acme.bot, where={"region": "eu"}) == [GENERAL, OTHER]


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"overrides": "general"}, "applies"),
        ({"overrides": "elsewhere", "applies": EU}, "overrides"),
        ({"applies": {"region": []}}, "applies.region"),
        ({"applies": {"region": "eu"}}, "applies.region"),
    ],
)
def test_a_condition_or_an_override_that_makes_no_sense_is_refused(acme, fields, fault):
    ids = {"general": acme.bot.remember("agent/bot", GENERAL)["id"], "elsewhere": acme.seed(GENERAL)["id"]}
    fields = fields | {"overrides": ids.get(fields.get("overrides"))}
    assert (
        refused(acme.bot.post("/entries", scope="agent/bot", text=IN_EU, **fields), 422, "invalid")["errors"][0][
            "field"
        ]
        == fault
    )


def test_entries_conflict_only_where_one_read_would_get_both(acme):
    def blocks(change):
        return [each["entry"] for each in acme.bot.propose(change)["related"] if each["blocks"]]

    general = acme.seed(GENERAL)
    assert blocks(add(IN_EU, applies=EU)) == [general["id"]]
    assert blocks(add(IN_EU, applies=EU, overrides=general["id"])) == []
    specific = acme.seed(IN_EU, applies=EU, overrides=general["id"])
    assert blocks(replace(general, GENERAL.replace("60", "90"))) == []
    assert blocks(add(IN_EU.replace("30", "45"), applies={"region": ["us"]}, overrides=general["id"])) == []
    widened = {"action": "replace", "entry": specific["id"], "version": 1, "applies": None, "overrides": None}
    assert blocks(widened) == [general["id"]]


def test_a_reviewer_narrows_a_rewording_into_an_exception_and_may_still_approve(acme):
    general = acme.seed(GENERAL, kind="rule")
    cases = [case("30 days", question=ASKED), case("60 days", "boundary", ASKED, where={"region": "us"})]
    card, asha = acme.bot.propose(replace(general, IN_EU), cases=cases), acme.browser("asha")
    page = asha.post(f"/admin/cards/{card['id']}/narrow/", {"revision": 1, "applies": "Region: EU, uk"}, follow=True)
    assert "only for region: eu, uk" in text_of(page)
    assert acme.decide(acme.asha.card(card))["state"] == "published"
    assert [(e["kind"], e["applies"], e["overrides"]) for e in acme.bot.entries()] == [
        ("rule", None, None),
        ("rule", EU, general["id"]),
    ]
    assert body_of(acme.bot.get("/cases"))["items"][1]["where"] == {"region": "us"}

    other = World()
    other.decide(other.ben.upload(acme.bot.download(KYC, "json"), KYC, source="The old server")["card"])
    assert served(other.bot, where={"region": "eu"}) == [IN_EU]


def test_a_reviewer_makes_a_narrowed_addition_an_exception_and_widening_bars_them(acme):
    general, asha = acme.seed(GENERAL), acme.browser("asha")
    card = acme.bot.propose(add(IN_EU))
    card = body_of(acme.asha.post(f"/cards/{card['id']}/narrow", revision=1, applies=EU))
    assert "Make this an exception to it" in text_of(asha.get(f"/admin/cards/{card['id']}/"))
    asha.post(f"/admin/cards/{card['id']}/except/", {"revision": 2, "entry": general["id"]})
    card = acme.asha.card(card)
    assert (card["changes"][0]["overrides"], card["related"], "asha" in card["eligible_approvers"]) == (
        general["id"],
        [],
        True,
    )
    refused(acme.asha.post(f"/cards/{card['id']}/narrow", revision=3, applies={"region": ["us"]}), 422, "invalid")
    assert "asha" not in body_of(acme.asha.edit(card, changes=[add(IN_EU)]))["eligible_approvers"]


def test_narrowing_never_takes_a_live_entry_from_other_places(acme):
    general = acme.seed(GENERAL, data={"days": 60}, expires_at="2099-01-01T00:00:00Z")
    pin = {"action": "replace", "entry": general["id"], "version": 1, "pinned": True}
    card = acme.bot.propose(pin, cases=[])
    assert "asha" not in body_of(acme.asha.edit(card, changes=[pin | {"applies": EU}]))["eligible_approvers"]

    card = acme.bot.propose(pin | {"tags": ["calls"]}, cases=[])
    card = body_of(acme.asha.post(f"/cards/{card['id']}/narrow", revision=1, applies=EU))
    (change,) = card["changes"]
    assert (change["overrides"], change["data"], change["expires_at"][:4]) == (general["id"], {"days": 60}, "2099")
    assert "asha" in card["eligible_approvers"]


def test_a_general_card_that_replaces_a_narrow_entry_is_general(acme):
    narrow = acme.seed(IN_EU, applies=EU)
    card = acme.bot.propose(add(GENERAL))
    acme.browser("asha").post(f"/admin/cards/{card['id']}/supersede/", {"revision": 1, "entry": narrow["id"]})
    acme.decide(acme.asha.card(card))
    assert [(each["text"], each["applies"]) for each in acme.bot.entries()] == [(GENERAL, None)]


def test_an_exception_to_a_pinned_entry_starts_a_session_in_its_place(acme):
    acme.seed(IN_EU, applies=EU, overrides=acme.seed(GENERAL, pinned=True)["id"])
    texts = [acme.bot.context(where=where)["text"] for where in ({"region": "eu"}, {"region": "us"}, {})]
    assert [(GENERAL in each, IN_EU in each) for each in texts] == [(False, True), (True, False), (True, True)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "region", "result"),
    [(IN_EU, "eu", "pass"), (GENERAL, "eu", "fail"), (GENERAL, "us", "pass"), (OTHER, "eu", "pass")],
)
def test_a_source_is_read_for_the_place_where_the_entry_applies(acme, entailment, text, region, result):
    add_source(acme, f"# Calls\n\n{GENERAL} In the EU, call recordings are kept for 30 days.\n\n{OTHER}\n")
    card = acme.bot.propose(add(text, applies={"region": [region]}))
    acme.work()
    check = acme.asha.card(card)["checks"][0]
    assert check["result"] == result, check
