"""Who gets a card in Slack, what the message holds, and how it is kept up to date."""

from unittest import mock

import pytest

from corrections.models import Passage
from memgov.slack.models import FollowedCard, Message
from tests.rules.test_duties import go_away, urgently
from tests.slack.steps import catch_up, connect, sent, state_of
from tests.sources.cast import WRONG, add_source
from tests.world import KYC, NEW, OLD, SIGNED, add, body_of, case, replace, retire

ALL, ONLY_OPEN = ["Approve", "Reject", "Open"], ["Open"]


def test_nothing_is_sent_until_slack_is_connected(acme, installed):
    sent(acme)
    assert installed.calls == []
    connect(acme, KYC)
    acme.tick()
    assert (len(installed.inbox("asha")), NEW in installed.sees("asha")) == (1, True)


def test_a_card_goes_once_to_each_approver_who_may_approve_it(acme, slack, settings):
    card = sent(acme, replace(acme.seed(), NEW, pinned=True), by="abe")
    for part in (f"*Replace*\n{OLD}\n*With*\n{NEW}", "pinned: true", "*Verdict: Unchecked*", "Impact: did not run"):
        assert part in slack.sees("asha")
    assert list(slack.buttons("asha")) == ALL
    assert slack.buttons("asha")["Open"]["url"] == f"{settings.MEMGOV_URL}/admin/cards/{card['id']}/"
    calls = len(slack.calls)
    catch_up(acme)
    assert (len(slack.messages), len(slack.calls)) == (1, calls)


def test_a_message_follows_edits_and_loses_its_text_and_buttons_once_decided_elsewhere(acme, slack):
    card = body_of(acme.bot.edit(sent(acme), changes=[add(OLD)], cases=[case(OLD, question=OLD)]))
    catch_up(acme)
    assert ("revision 2" in slack.sees("asha"), OLD in slack.sees("asha"), NEW in slack.sees("asha")) == (1, 1, 0)
    acme.decide(card, "abe")
    catch_up(acme)
    assert slack.sees("asha") == f"A card in {KYC}, revision 2: Published."
    assert (list(slack.buttons("asha")), len(slack.inbox("asha"))) == (ONLY_OPEN, 1)


def test_a_card_that_comes_back_gets_a_new_message_and_a_settled_one_is_forgotten(acme, slack, clock):
    card = body_of(acme.asha.press("reject", sent(acme)))
    catch_up(acme)
    before = set(slack.messages)
    card = body_of(acme.abe.press("reopen", card))
    catch_up(acme)
    assert (list(slack.buttons("asha")), len(slack.inbox("asha")), set(slack.messages) == before) == (ALL, 1, False)
    body_of(acme.asha.press("reject", card))
    catch_up(acme)
    clock(days=31)
    catch_up(acme)
    with acme.inside():
        assert (Message.objects.count(), FollowedCard.objects.count()) == (0, 0)


def test_a_stand_in_gets_the_card_and_loses_its_text_when_the_absence_ends(acme, slack, clock):
    sent(acme)
    go_away(acme, "amir", "otto", days=1)
    catch_up(acme)
    assert list(slack.buttons("otto")) == ALL
    clock(days=2)
    catch_up(acme)
    assert (list(slack.buttons("otto")), NEW in slack.sees("otto")) == (ONLY_OPEN, False)


def test_an_urgent_card_is_confirmed_from_slack(acme, slack):
    acme.configure(on_call=["otto"])
    card = urgently(acme, add(NEW))
    catch_up(acme)
    assert "rolled back unless its approvers confirm it" in slack.sees("asha")
    slack.press("asha", "Approve")
    assert (state_of(acme, card), acme.count("card.confirmed"), NEW in slack.sees("abe")) == ("published", 1, False)


def test_text_is_sent_only_from_scopes_that_opt_in_and_goes_when_one_opts_out(acme, slack):
    sent(acme, add("MARKER"), scope=SIGNED)
    assert (list(slack.buttons("asha")), "MARKER" in slack.received) == (ONLY_OPEN, False)
    sent(acme)
    assert NEW in slack.sees("asha")
    connect(acme)
    catch_up(acme)
    assert NEW not in str(slack.messages)


def test_text_about_a_subject_is_never_sent(acme, slack):
    sent(acme, add("MARKER", **acme.consent("customer:1")), by="abe")
    assert (list(slack.buttons("asha")), "MARKER" in slack.received) == (ONLY_OPEN, False)


def test_text_from_a_persons_memory_is_never_sent(acme, slack):
    note = acme.ben.remember("user/ben", "MARKER one")
    sent(acme, add("MARKER two", derived_from=[note["id"]]), by="ben")
    card = acme.bot.acting_for("ben").propose(add("MARKER three"), scope="user/ben")
    catch_up(acme)
    assert list(slack.buttons("ben")) == ONLY_OPEN
    body_of(acme.ben.edit(card, scope=KYC))
    catch_up(acme)
    assert (len(slack.inbox("asha")), "MARKER" in slack.received) == (2, False)


@pytest.mark.slow
def test_erased_text_is_taken_out_even_after_slack_has_been_down(acme, slack, clock):
    sent(acme, add("Zorblat pays late."))
    found = [each["id"] for each in body_of(acme.cora.post("/mentions", terms=["Zorblat"]))["items"]]
    assert acme.cora.post("/erasures", include=found).status_code < 300
    for _ in range(10):
        slack.next_reply["chat.update"] = 600
        clock(minutes=11)
        catch_up(acme)
    assert "Zorblat" in str(slack.messages)
    clock(minutes=11)
    catch_up(acme)
    assert ("Zorblat" in str(slack.messages), "erased" in slack.sees("asha")) == (False, True)


@pytest.mark.slow
def test_a_contradicted_card_shows_its_passage_until_that_is_erased_and_asks_for_a_reason(acme, slack, entailment):
    add_source(acme)
    card = sent(acme, add(WRONG))
    for part in ("*Verdict: Blocked*", "*The source says*\nCustomers can get a refund within 30 days", "(Handbook > "):
        assert part in slack.sees("asha")
    slack.press("asha", "Approve")
    assert "A source contradicts this card" in str(slack.views["asha"])
    other = sent(acme, add("Password reset links expire after 15 minutes."))
    assert "Never ask a customer" in slack.sees("abe")
    assert slack.submit("asha", reason="The handbook is out of date.") == ""
    assert state_of(acme, card) == "published"
    with acme.inside():
        passage = Passage.objects.get(text__contains="Never ask")
    assert acme.cora.post("/erasures", include=[f"passages:{passage.id}"]).status_code < 300
    assert (state_of(acme, other), "Never ask a customer" in str(slack.messages)) == ("open", False)


def test_users_text_is_only_ever_plain_text(acme, slack):
    text = "<!channel> <@UASHA> *bold* :smile: <https://example.com|here> & @here"
    sent(acme, add(text, tags=["<!here>"]))
    (message,) = slack.inbox("asha")
    texts = [block["text"] for block in message["blocks"] if "text" in block]
    assert {"type": "plain_text", "text": text, "emoji": False} in texts
    parsed = [message["text"], *(each["text"] for each in texts if each["type"] != "plain_text")]
    assert not any(mark in each for each in parsed for mark in "<@")


@pytest.mark.parametrize(
    "changes",
    [[add("🙂 " * 1400)], [add(f"Rule {n}.") for n in range(60)], [add(f"{n} {'word ' * 500}") for n in range(5)]],
    ids=["long", "many", "long together"],
)
def test_a_card_too_large_to_show_fits_slacks_limits_and_is_not_approved_unread(acme, slack, changes):
    sent(acme, *changes, cases=[case("Rule")])
    assert (list(slack.buttons("asha")), "Not all of this card" in slack.sees("asha")) == (["Reject", "Open"], True)


def test_restricted_data_is_not_sent_and_a_retirement_shows_what_goes(acme, slack):
    acme.configure(restricted={"pay": ["leads"]})
    sent(acme, add(NEW, data={"pay": "MARKER"}), retire(acme.seed()), by="abe")
    assert (f"*Retire*\n{OLD}" in slack.sees("asha"), "MARKER" in slack.received) == (True, False)
    assert "Approve" not in slack.buttons("asha")


def test_a_429_is_waited_out(acme, slack, clock):
    slack.next_reply["chat.postMessage"] = 30
    sent(acme)
    calls = len(slack.calls)
    clock(seconds=20)
    catch_up(acme)
    assert (len(slack.calls), slack.messages) == (calls, {})
    clock(seconds=11)
    catch_up(acme)
    assert (len(slack.inbox("asha")), len(slack.inbox("abe")), acme.notices("adam", "Slack")) == (1, 1, [])


@pytest.mark.parametrize("method", ["chat.postMessage", "chat.update"])
def test_a_lost_reply_leaves_no_text_behind(acme, slack, clock, method):
    slack.next_reply[method] = "lost"
    body_of(acme.asha.press("reject", sent(acme)))
    clock(minutes=2)
    catch_up(acme)
    assert (bool(slack.messages), NEW in str(slack.messages)) == (True, False)


def test_a_message_that_cannot_be_edited_is_deleted(acme, slack):
    body_of(acme.asha.press("reject", sent(acme)))
    slack.next_reply["chat.update"] = "edit_window_closed"
    catch_up(acme)
    assert (len(slack.messages), NEW in str(slack.messages)) == (1, False)


def test_a_card_that_cannot_be_shown_falls_back_to_a_link(acme, slack, clock):
    sent(acme)
    clock(minutes=11)
    with mock.patch("memgov.slack.card_message.checks_of", side_effect=KeyError):
        catch_up(acme)
    assert (list(slack.buttons("asha")), NEW in str(slack.messages)) == (ONLY_OPEN, False)


def test_admins_hear_of_a_revoked_token_and_outbound_hosts_hold(acme, slack, clock):
    slack.is_revoked = True
    sent(acme)
    assert "invalid_auth" in acme.notices("adam", "Slack")[0]
    slack.is_revoked, acme.fleet["outbound_hosts"], calls = False, [], len(slack.calls)
    acme.apply()
    clock(minutes=2)
    catch_up(acme)
    assert len(slack.calls) == calls


def test_a_message_leaves_the_old_account_when_an_email_changes(acme, slack, clock):
    sent(acme)
    slack.add_user("rao")
    acme.fleet["people"][0]["email"] = "rao@example.com"
    acme.apply()
    clock(minutes=11)
    catch_up(acme)
    assert (slack.inbox("asha"), NEW in slack.sees("rao")) == ([], True)
    assert acme.notices("cora", "email by which Slack finds")
