"""Publishing a card at a set time, and rolling back a part of one."""

from datetime import timedelta

from django.utils import timezone

from tests.console.forms import submit, text_of
from tests.world import KYC, NEW, OLD, SIGNED, add, body_of, case, refused, replace

LOCKERS = "Lockers open at nine."


def in_days(days):
    return (timezone.now() + timedelta(days=days)).isoformat()


def test_a_card_waits_for_its_time_and_is_replayed_again_then(acme, clock):
    session = acme.bot.session().rpartition("/")[2]
    card = acme.decide(acme.bot.propose(replace(acme.seed(), NEW), publish_at=in_days(3), session=session))
    acme.seed(LOCKERS)
    acme.tick()
    assert (acme.asha.card(card)["state"], acme.bot.recall()) == ("ready", [OLD])
    assert NEW not in acme.bot.context(session=session)["text"]
    assert "will be replayed again and published" in text_of(acme.browser("asha").get(f"/admin/cards/{card['id']}/"))
    clock(days=3, seconds=1)
    acme.tick()
    published = acme.asha.card(card)
    assert (published["state"], acme.bot.recall()) == ("published", [NEW])
    assert published["receipt"]["replay"] != card["replay"]["id"]


def test_it_can_be_withdrawn_until_then_and_goes_stale_like_any_other(acme, clock):
    entry = acme.seed()
    withdrawn = acme.decide(acme.bot.propose(add(LOCKERS), publish_at=in_days(1)))
    stale = acme.decide(acme.bot.propose(replace(entry, NEW), publish_at=in_days(1)))
    body_of(acme.bot.press("withdraw", withdrawn))
    acme.publish(replace(entry, "An LLP must provide its licence."))
    clock(days=2)
    acme.tick()
    assert [acme.asha.card(each)["state"] for each in (withdrawn, stale)] == ["withdrawn", "stale"]


def test_a_named_writer_agrees_in_advance_or_is_asked_when_the_time_comes(acme, clock):
    agreed, unasked = (
        acme.decide(acme.bot.propose(add(each), scope=SIGNED, publish_at=in_days(1))) for each in (NEW, LOCKERS)
    )
    assert body_of(acme.wanda.press("publish", agreed))["state"] == "ready"
    assert NEW not in acme.browser("wanda").get("/admin/").text
    clock(days=2)
    acme.tick()
    assert [acme.asha.card(each)["state"] for each in (agreed, unasked)] == ["published", "ready"]


def test_moving_the_time_needs_approving_again_and_the_editor_sets_it(acme):
    card = acme.decide(acme.ben.propose(add(NEW), publish_at=in_days(3)))
    submit(acme.browser("ben"), f"/admin/cards/{card['id']}/edit/", {"publish_at": "2999-01-01T09:00"})
    moved = acme.asha.card(card)
    assert (moved["state"], moved["approvals"], moved["publish_at"]) == ("open", [], "2999-01-01T09:00:00Z")
    assert acme.decide(body_of(acme.ben.edit(moved, publish_at=None)))["state"] == "published"


def test_one_change_is_rolled_back_with_its_cases_and_the_rest_later(acme):
    first = acme.publish(add(OLD), cases=[case("partnership deed")])
    (entry,) = acme.bot.entries()
    cases = [case("LLP agreement"), case("at nine", question="When do lockers open?")]
    card = acme.publish(replace(entry, NEW), add(LOCKERS), cases=cases, retire_cases=[first["cases"][0]["id"]])

    def golden():
        return {each["assert"][0]["value"] for each in body_of(acme.asha.get(f"/cases?scope={KYC}"))["items"]}

    part = body_of(acme.rolf.press("rollback", card, entries=[entry["id"]]))
    assert (part["state"], [each["entry"] for each in part["rollback_receipt"]["versions"]]) == (
        "published",
        [entry["id"]],
    )
    assert ({each["text"] for each in acme.bot.entries()}, golden()) == (
        {OLD, LOCKERS},
        {"partnership deed", "at nine"},
    )
    for entries in ([entry["id"]], []):
        refused(acme.rolf.press("rollback", card, entries=entries), 422, "invalid")

    whole = body_of(acme.rolf.press("rollback", card))
    assert (whole["state"], [each["text"] for each in acme.bot.entries()], golden()) == (
        "rolled_back",
        [OLD],
        {"partnership deed"},
    )
    assert acme.decide(body_of(acme.asha.press("reopen", whole)))["state"] == "published"


def test_a_part_is_rolled_back_in_the_browser_although_another_has_changed_since(acme):
    card = acme.publish(add(NEW), add(LOCKERS))
    llp, lockers = acme.bot.entries()
    acme.publish(replace(lockers, "Lockers open at ten."))
    rolf, path = acme.browser("rolf"), f"/admin/cards/{card['id']}/"
    assert "Roll back a part" in rolf.get(path).text
    rolf.post(f"{path}rollback/", {"in_part": "", "entry": llp["id"], "reason": "Too soon."})
    assert [each["text"] for each in acme.bot.entries()] == ["Lockers open at ten."]
    assert "Rolled back in part: Too soon." in text_of(rolf.get(path))
    assert "Rolled back in part" in text_of(
        rolf.get(f"/admin/receipts/{acme.asha.card(card)['rollback_receipt']['id']}/")
    )


def test_a_writers_consent_does_not_outlast_an_edit_or_their_post(acme):
    acme.configure(SIGNED, self_approval=True)
    card = acme.asha.propose(add(NEW), scope=SIGNED, publish_at=in_days(30))
    acme.work()
    body_of(acme.wanda.press("publish", card))
    body_of(acme.asha.edit(card, publish_at=None))
    acme.work()
    assert acme.asha.card(card)["state"] == "ready"

    acme.decide(acme.bot.propose(add(LOCKERS), publish_at=in_days(30)))
    acme.configure(writer="wanda")
    assert LOCKERS in acme.browser("wanda").get("/admin/").text


def test_an_approver_who_brings_a_card_forward_cannot_approve_it(acme):
    card = body_of(acme.asha.edit(acme.bot.propose(add(NEW), publish_at=in_days(30)), publish_at=in_days(1)))
    refused(acme.asha.press("approve", card), 403, "own_card")
