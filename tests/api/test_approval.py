"""From a proposal to its last approval."""

import pytest

from memgov.notify.models import Notice
from tests.world import KYC, NEW, OLD, SHARED, SIGNED, add, body_of, case, refused, replace

THREE_KINDS = [case("LLP agreement"), case("LLP", "known_good"), case("trust", "boundary", type="not-icontains")]
FOR_SHARED = {"scope": SHARED, "checked_at": "2020-12-01T09:30:00Z", "cases": THREE_KINDS}


def notices(world, handle):
    with world.inside():
        return [notice.message for notice in Notice.objects.filter(recipient__handle=handle)]


@pytest.mark.parametrize(
    ("scope", "missing"),
    [(KYC, ["source", "corrected"]), (SHARED, ["source", "checked_at", "corrected", "known_good", "boundary"])],
)
def test_a_card_names_what_its_scope_still_needs(acme, scope, missing):
    card = acme.bot.propose(add(NEW), scope=scope, source="  ", cases=[])
    assert (card["state"], card["missing"]) == ("incomplete", missing)
    assert (card["related"], card["related_complete"], card["submissions"]) == ([], True, 1)
    refused(acme.asha.press("approve", card), 409, "card_incomplete")


def test_a_reviewer_who_adds_evidence_may_still_approve(acme):
    card = acme.bot.propose(add(NEW), source=None, cases=[case("LLP", "known_good")])
    card = body_of(acme.asha.edit(card, source="Policy 4.2", cases=[case("LLP", "known_good"), case("LLP agreement")]))
    card = acme.decide(card)
    assert (card["state"], card["revision"], card["receipt"]["checked_by"]) == ("published", 2, "asha")


def test_a_shared_scope_takes_two_different_people(acme):
    card = acme.bot.propose(add(NEW), **FOR_SHARED)
    assert acme.decide(card, "asha", "asha")["state"] == "open"
    card = acme.decide(card, "abe")
    assert (card["state"], card["receipt"]["approvers"]) == ("published", ["abe", "asha"])


@pytest.mark.parametrize(("who", "verb"), [("asha", "reject"), ("asha", "send-back"), ("bot", "withdraw")])
def test_a_refusal_that_names_an_old_revision_leaves_the_card_as_it_is(acme, who, verb):
    card = body_of(acme.bot.edit(acme.bot.propose(add(NEW)), source="Policy 4.3"))
    caller, path = getattr(acme, who), f"/cards/{card['id']}"
    refused(caller.post(f"{path}/{verb}", reason="No.", revision=1), 409, "revision_conflict")
    assert body_of(caller.get(path))["state"] == card["state"]
    assert body_of(caller.post(f"{path}/{verb}", reason="No.", revision=2))["state"] != card["state"]


def test_an_edit_dismisses_approvals_and_an_old_revision_cannot_be_approved(acme):
    first = acme.decide(acme.bot.propose(add(NEW), **FOR_SHARED))
    second = body_of(acme.bot.edit(first, source="Policy 4.3"))
    assert (first["approvals"], second["approvals"], second["replay"]) == (["asha"], [], None)
    refused(acme.abe.press("approve", first), 409, "revision_conflict")
    refused(acme.bot.edit(first, source="Policy 4.4"), 409, "revision_conflict")
    assert acme.decide(second, "abe")["state"] == "open"


def test_an_edit_that_changes_nothing_keeps_the_revision_and_its_approvals(acme):
    card = acme.decide(acme.bot.propose(add(NEW), **FOR_SHARED))
    same = body_of(acme.abe.edit(card, changes=[add(NEW)], **FOR_SHARED))
    assert (same["revision"], same["approvals"]) == (1, ["asha"])


def test_an_edit_after_approval_stops_the_publication(acme):
    card = acme.bot.propose(add(NEW))
    body_of(acme.asha.press("approve", card))
    body_of(acme.bot.edit(card, changes=[add(f"{NEW} Or nothing at all.")]))
    acme.work()
    assert (acme.bot.card(card)["state"], acme.bot.entries()) == ("open", [])


def test_agents_never_approve_even_in_the_approvers_team(acme):
    acme.fleet["teams"][0]["members"].append("bot")
    acme.configure(SIGNED, writer="leads", self_approval=True)
    card = acme.bot.acting_for("asha").propose(add(NEW), scope=SIGNED)
    refused(acme.bot.acting_for("asha").press("approve", card), 403, "agents_never_approve")
    refused(acme.bot.press("publish", acme.decide(card)), 403, "not_writer")
    assert acme.bot.recall() == []
    assert [event.details["code"] for event in acme.events("request.refused")] == ["agents_never_approve", "not_writer"]


def test_the_proposer_and_the_person_proposed_for_cannot_approve_even_as_admins(acme):
    acme.fleet["people"][0]["roles"] = ["admin"]
    acme.apply()
    for proposer, text in ((acme.asha, OLD), (acme.bot.acting_for("asha"), NEW)):
        card = proposer.propose(add(text))
        refused(acme.asha.press("approve", card), 403, "own_card")
        assert card["eligible_approvers"] == ["abe", "amir"]


@pytest.mark.parametrize(
    "edit",
    [
        {"changes": [add("An LLP must provide its LLP agreement, signed.")]},
        {"changes": [add(NEW, kind="rule")]},
        {"cases": THREE_KINDS[:2]},
        {"cases": [case("LLP"), *THREE_KINDS[1:]]},
        {"scope": SHARED, "checked_at": "2020-12-01T09:30:00Z"},
    ],
    ids=["text", "kind", "removed case", "weakened case", "widened scope"],
)
def test_changing_the_proposal_bars_the_editor_for_good(acme, edit):
    card = body_of(acme.asha.edit(acme.bot.propose(add(NEW), cases=THREE_KINDS), **edit))
    card = body_of(acme.bot.edit(card, correction="It asked for a deed."))
    refused(acme.asha.press("approve", card), 403, "own_card")
    body_of(acme.abe.press("approve", card))


def test_retiring_a_golden_case_bars_the_editor(acme):
    golden = acme.publish(add(OLD))["cases"][0]["id"]
    card = body_of(acme.asha.edit(acme.bot.propose(add(NEW)), retire_cases=[golden]))
    refused(acme.asha.press("approve", card), 403, "own_card")


def test_rewording_ones_own_case_bars_nobody_but_removing_it_does(acme):
    card = body_of(acme.asha.edit(acme.bot.propose(add(NEW), cases=[]), cases=[case("LLP agrement"), case("LLP")]))
    card = body_of(acme.asha.edit(card, cases=[case("LLP agreement"), case("LLP")]))
    assert "asha" in card["eligible_approvers"]
    assert "asha" not in body_of(acme.asha.edit(card, cases=[case("LLP agreement")]))["eligible_approvers"]


def test_narrowing_the_scope_bars_nobody(acme):
    card = body_of(acme.asha.edit(acme.bot.propose(add(NEW), **FOR_SHARED), scope=KYC))
    assert acme.decide(card)["state"] == "published"
    assert (len(acme.bot.entries(KYC)), acme.bot.entries(SHARED)) == (1, [])


def test_a_reviewer_can_hand_a_card_to_the_person_it_was_proposed_for(acme):
    card = body_of(acme.abe.edit(acme.bot.acting_for("ben").propose(add(NEW)), scope="user/ben"))
    refused(acme.abe.get(f"/cards/{card['id']}"), 404, "not_found")
    assert body_of(acme.ben.press("approve", card))["state"] == "approved"


def test_a_move_is_no_way_into_somebody_elses_memory(acme):
    private = acme.ben.remember("user/ben", "I am diabetic.", key="health")
    card = acme.bot.acting_for("ben").propose(add(NEW))
    for changes in ([add("x", key="health")], [replace(private, "I am diabetic.")]):
        refused(acme.abe.edit(card, scope="user/ben", changes=changes), 403, "scope_forbidden")
    refused(acme.abe.edit(card, scope="user/abe"), 422, "invalid")
    refused(acme.bot.acting_for("asha").edit(card, scope="user/asha"), 422, "invalid")


def test_a_card_that_replaces_an_entry_stays_in_its_scope(acme):
    refused(acme.asha.edit(acme.bot.propose(replace(acme.seed(), NEW)), scope=SIGNED), 422, "invalid")


def test_a_card_short_of_approvers_says_so_and_tells_an_admin_once(acme):
    acme.configure(approvers=["asha"])
    cards = [acme.asha.propose(add(text)) for text in (OLD, NEW)]
    assert "0 eligible approvers" in cards[0]["warnings"][0]
    assert len(notices(acme, "adam")) == 1
    acme.configure(approvers=["asha", "abe"])
    assert acme.asha.card(cards[0])["warnings"] == []


@pytest.mark.parametrize("scope", [KYC, SHARED])
def test_in_a_team_of_one_an_approvers_write_publishes_and_an_agents_takes_one_click(acme, scope):
    acme.configure(scope, approvers=["asha"], self_approval=True, require=[])
    own = body_of(acme.asha.post("/entries", scope=scope, text=OLD), 202)["card"]
    agents = body_of(acme.bot.acting_for("asha").post("/entries", scope=scope, text=NEW), 202)["card"]
    acme.work()
    assert acme.asha.card(own)["receipt"]["policy"]["self_approval"] is True
    assert acme.asha.card(agents)["state"] == "open"
    assert acme.decide(agents)["state"] == "published"


def test_an_approval_stops_counting_when_its_giver_is_no_longer_an_approver(acme):
    card = acme.bot.propose(add(NEW))
    body_of(acme.asha.press("approve", card))
    acme.fleet["teams"][0]["members"].remove("asha")
    acme.apply()
    acme.work()
    assert (acme.abe.card(card)["state"], acme.abe.entries()) == ("open", [])


def test_undecided_cards_follow_a_change_of_policy(acme):
    card = acme.decide(acme.bot.propose(add(NEW), **FOR_SHARED))
    bare = acme.bot.propose(add(OLD), scope=SHARED, cases=[])
    acme.configure(SHARED, quorum=1, require=[])
    acme.work()
    assert [acme.bot.card(each)["state"] for each in (card, bare)] == ["published", "open"]


def test_weakening_a_policy_is_audited_and_its_approvers_are_told(acme):
    acme.configure(SHARED, quorum=3)
    assert notices(acme, "abe") == []
    acme.configure(SHARED, quorum=1, require=["source"], approvers=["asha"])
    (event,) = acme.events("scope.weakened")
    assert (event.details["before"]["quorum"], event.details["after"]["quorum"]) == (3, 1)
    (notice,) = notices(acme, "abe")
    assert "the quorum went from 3 to 1" in notice
    assert "a boundary case" in notice


@pytest.mark.parametrize(
    ("closer", "verb", "state"), [("asha", "reject", "rejected"), ("bot", "withdraw", "withdrawn")]
)
def test_a_closed_card_gives_its_reason_and_only_a_person_reopens_it(acme, closer, verb, state):
    card = acme.bot.propose(add(NEW))
    body_of(acme.asha.press("approve", card))
    body_of(getattr(acme, closer).press(verb, card, reason="Not our policy."))
    acme.work()
    seen = acme.bot.card(card)
    assert (seen["state"], seen["reason"], acme.bot.entries()) == (state, "Not our policy.", [])
    refused(acme.abe.press("approve", card), 409, "wrong_state")
    refused(acme.bot.edit(card, source="Again"), 409, "wrong_state")
    refused(acme.bot.press("reopen", card), 403, "people_reopen")
    reopened = body_of(acme.abe.press("reopen", card))
    assert (reopened["state"], reopened["revision"], reopened["approvals"]) == ("open", 2, [])


def test_an_agent_has_a_limited_number_of_undecided_cards(acme, settings):
    settings.MEMGOV_MAX_OPEN_CARDS = 1
    card = acme.bot.propose(add(OLD))
    refused(acme.bot.post("/entries", scope=KYC, text=NEW), 429, "too_many_open_cards")
    body_of(acme.bot.press("withdraw", card))
    acme.bot.propose(add(NEW))


def test_the_list_of_cards_filters_by_state_and_scope(acme):
    complete, bare = acme.bot.propose(add(NEW)), acme.ben.propose(add(NEW), scope=SHARED)

    def listed(caller, query=""):
        return [card["id"] for card in body_of(caller.get(f"/cards?{query}"))["items"]]

    assert listed(acme.asha) == [complete["id"], bare["id"]]
    assert (
        listed(acme.asha, "state=incomplete")
        == listed(acme.asha, f"scope={SHARED}")
        == listed(acme.ben)
        == [bare["id"]]
    )
    assert listed(acme.otto) == []
