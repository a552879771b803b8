"""A click acts as the person who made it, by the console's rules."""

import pytest
from allauth.mfa.models import Authenticator

from corrections.models import Correction
from memgov.slack.models import Click
from tests.slack.steps import catch_up, connect, sent, state_of
from tests.world import KYC, NEW, OLD, add, body_of

SECRET_KEY = "AKIA" + "IOSFODNN7EXAMPLQ"


def corrections(world):
    with world.inside():
        return list(Correction.objects.values_list("sender__handle", "text", "answer"))


def test_a_click_is_acknowledged_with_no_call_and_approves_once_however_often_it_is_delivered(acme, slack):
    card, calls = sent(acme), len(slack.calls)
    replies = [slack.press("asha", "Approve"), slack.deliver_again(), slack.press("abe", "Open")]
    assert ([each.status_code for each in replies], len(slack.calls)) == ([200] * 3, calls)
    assert state_of(acme, card) == "published"
    actors = [each.actor_id for name in ("card.approved", "slack.clicked") for each in acme.events(name)]
    assert (actors, len(slack.inbox("asha"))) == ([acme.principal("asha").id] * 2, 1)


def test_with_a_quorum_of_two_the_first_approval_shows_in_both_messages(acme, slack):
    acme.configure(quorum=2)
    card = sent(acme)
    slack.press("asha", "Approve")
    assert (state_of(acme, card), "1 of 2 approvals" in slack.sees("abe")) == ("open", True)
    assert ("Approve" in slack.buttons("asha"), "Approve" in slack.buttons("abe")) == (False, True)


@pytest.mark.parametrize("button", ["Approve", "Reject"])
def test_a_click_on_an_earlier_revision_is_refused(acme, slack, button):
    card = sent(acme)
    body_of(acme.bot.edit(card, source="Policy 5"))
    slack.press("asha", button)
    assert (state_of(acme, card), "revision 2, not 1" in slack.sees("asha")) == ("open", True)


def test_rejecting_asks_for_a_reason_and_keeps_the_modal_open_if_it_is_refused(acme, slack):
    card = sent(acme)
    slack.press("asha", "Reject")
    for bad in (" ", "a\0b", f"The key is {SECRET_KEY}"):
        assert slack.submit("asha", reason=bad)
    assert slack.submit("asha", reason="Not our policy.") == ""
    assert (state_of(acme, card), acme.asha.card(card)["reason"]) == ("rejected", "Not our policy.")
    with acme.inside():
        assert not Click.objects.exists()


@pytest.mark.parametrize("is_edited_first", [True, False])
def test_a_reason_is_for_the_revision_that_was_seen(acme, slack, is_edited_first):
    card = sent(acme)
    slack.press("asha", "Reject")
    if not is_edited_first:
        assert slack.submit("asha", reason="No.") == ""
    body_of(acme.bot.edit(card, source="Policy 5"))
    if is_edited_first:
        assert "revision 2, not 1" in slack.submit("asha", reason="No.")
    assert state_of(acme, card) == "open"


@pytest.mark.parametrize(("who", "says"), [("abe", "You proposed this card"), ("otto", "no such card")])
def test_the_consoles_rules_hold_for_whoever_presses(acme, slack, who, says):
    card = sent(acme, by="abe")
    slack.press(who, slack.buttons("asha")["Approve"])
    assert (state_of(acme, card), says in slack.sees(who)) == ("open", True)
    assert acme.events("request.refused")[-1].actor_id == acme.principal(who).id


@pytest.mark.parametrize(
    "account",
    [{"is_email_confirmed": False}, {"is_email_confirmed": None}, {"team_id": "T0OTHER"}, {"is_bot": True}],
    ids=str,
)
def test_only_a_member_with_a_confirmed_email_is_sent_cards_or_may_click(acme, slack, account):
    slack.add_user("abe", **account)
    card = sent(acme)
    assert slack.inbox("abe") == []
    slack.press("abe", slack.buttons("asha")["Approve"])
    assert (state_of(acme, card), "confirmed Slack email" in slack.sees("abe")) == ("open", True)


@pytest.mark.parametrize("change", ["shared email", "leaves"])
def test_an_email_must_belong_to_one_active_person(acme, slack, clock, change):
    card = sent(acme)
    if change == "leaves":
        acme.fleet["people"].pop(1)
        acme.fleet["teams"][0]["members"].remove("abe")
    else:
        acme.fleet["people"][-1]["email"] = "ABE@example.com"
    acme.apply(prune=True)
    clock(minutes=11)
    slack.press("abe", "Approve")
    assert (state_of(acme, card), NEW in str(slack.inbox("abe"))) == ("open", False)


def test_an_admin_cannot_point_somebodys_email_at_a_slack_account_of_their_own(acme, slack):
    acme.browser("asha")
    reply = acme.browser("adam").post(f"/admin/people/{acme.principal('asha').id}/", {"email": "adam2@example.com"})
    assert ("only by fleet file" in reply.text, acme.principal("asha").email) == (True, "asha@example.com")


@pytest.mark.parametrize("needs", ["totp", "oidc", "own authenticator"])
def test_a_click_does_not_get_round_the_sign_in_policy_unless_slack_is_trusted(acme, slack, clock, needs):
    card = sent(acme)
    approve = slack.buttons("asha")["Approve"]
    if needs == "own authenticator":
        with acme.inside():
            Authenticator.objects.create(user=acme.principal("asha"), type="totp", data={})
    else:
        acme.fleet["sign_in"] = {"require": [needs], "oidc": {"issuer": slack.url, "client_id": "memgov"}}
        acme.apply()
    clock(minutes=11)
    slack.press("asha", approve)
    assert (state_of(acme, card), "use its console" in slack.sees("asha")) == ("open", True)
    assert NEW not in str(slack.inbox("asha"))
    connect(acme, KYC, trust_sign_in=True)
    slack.press("asha", approve)
    assert state_of(acme, card) == "published"


def test_a_click_outlasts_a_429(acme, slack):
    card = sent(acme)
    slack.next_reply["users.info"] = 5
    slack.press("asha", "Approve")
    assert (state_of(acme, card), slack.calls.count("users.info")) == ("published", 2)


def test_requests_that_are_not_slacks_own_or_are_malformed_do_nothing(acme, slack):
    card = sent(acme)
    replies = [
        slack.press("asha", "Approve", secret="another"),
        slack.press("asha", "Approve", age=301),
        slack.press("asha", "Approve", team="T0OTHER"),
        slack.press("asha", {"action_id": "approve", "value": f"{card['id']}:x"}),
        *map(slack.deliver, ["", "payload=[", "payload=[]", "ssl_check=1"]),
    ]
    assert [each.status_code for each in replies] == [401, 401, 403, 404, 400, 400, 400, 200]
    slack.request_path = "/slack/no%00body"
    assert (slack.press("asha", "Approve").status_code, state_of(acme, card)) == (401, "open")


def test_a_modal_that_cannot_be_opened_is_reported_as_a_failure(acme, slack):
    sent(acme)
    slack.next_reply["views.open"] = "expired_trigger_id"
    assert [slack.press("asha", "Reject").status_code for _ in range(2)] == [502, 200]


def test_the_shortcut_files_one_correction_as_the_person(acme, slack):
    slack.use_shortcut("ben", "Correct the agent", "Deeds &amp; forms &lt;30 days")
    slack.next_reply["users.info"] = 5
    assert "Send it again" in slack.submit("ben", text=NEW)
    assert slack.submit("ben", text=" ")
    assert (slack.submit("ben", text=NEW), slack.deliver_again().status_code) == ("", 200)
    assert corrections(acme) == [("ben", NEW, "Deeds & forms <30 days")]
    assert "memgov has your correction" in str(slack.views["ben"])


@pytest.mark.parametrize("text", ["", "long " * 2000])
def test_the_shortcut_opens_on_any_message_and_refuses_a_stranger(acme, slack, text):
    slack.add_user("zed")
    assert slack.use_shortcut("zed", "Correct the agent", text).status_code == 200
    assert ("confirmed Slack email" in slack.submit("zed", text=NEW), corrections(acme)) == (True, [])


def test_a_card_that_conflicts_with_an_entry_is_approved_in_the_console(acme, slack):
    acme.seed(OLD, key="llp")
    sent(acme, add(NEW, key="llp"))
    catch_up(acme)
    assert ("Approve" in slack.buttons("asha"), "conflicts with a live entry" in slack.sees("asha")) == (False, True)
