"""A form has its effect once, and its errors are in the screen's words."""

import pytest

from memgov.console.wording import error_in_words
from tests.console.forms import fields_of, text_of
from tests.world import BOARD, KYC, NEW, add, body_of


def sender(browser, page, to, **typed):
    token = fields_of(browser.get(page))["csrfmiddlewaretoken"]
    return lambda **more: browser.post(
        to, {"csrfmiddlewaretoken": token} | typed | more, follow=True, HTTP_REFERER=page
    )


def test_a_comment_is_posted_once_from_one_page_and_again_from_a_new_one(acme):
    asha, path = acme.browser("asha"), f"/admin/cards/{acme.bot.propose(add(NEW))['id']}/"
    send = sender(asha, path, f"{path}comment/", text="Is this so?")
    first, second = (text_of(send()) for _ in range(2))
    assert ("already done" in first, "already done" in second, second.count("Is this so?")) == (False, True, 1)
    assert text_of(sender(asha, path, f"{path}comment/", text="Is this so?")()).count("Is this so?") == 2


def test_an_episode_and_a_boards_line_are_appended_once(acme):
    ben = acme.browser("ben")
    for scope, path in (("user/ben", "/admin/journal/"), (BOARD, f"/admin/boards/{acme.scope(BOARD).id}/")):
        send = sender(ben, path, path, text="It rained.", key="log", merge="append")
        send(), send()
        assert [each["text"].strip() for each in acme.ben.entries(scope)] == ["It rained."]


def test_a_repeated_rollback_shows_no_error(acme):
    rolf, path = acme.browser("rolf"), f"/admin/cards/{acme.publish(add(NEW))['id']}/"
    send = sender(rolf, path, f"{path}rollback/", revision=1, reason="Wrong.")
    send()
    assert [each.level_tag for each in send().context["messages"]] == ["info"]
    assert (acme.bot.entries(KYC), acme.count("request.refused")) == ([], 0)


def test_reloading_the_page_of_a_new_token_makes_no_second_one(acme):
    ben, path = acme.browser("ben"), f"/admin/people/{acme.principal('ben').id}/"
    send, before = sender(ben, path, f"{path}tokens/"), acme.count("token.created")
    assert ("mg_" in send().context["new_token"], "shown only once" in text_of(send())) == (True, True)
    assert acme.count("token.created") == before + 1


def test_a_refused_form_can_be_sent_again_as_it_was(acme):
    card = acme.bot.propose(add(NEW))
    ben, path = acme.browser("ben"), f"/admin/cards/{card['id']}/"
    send = sender(ben, path, f"{path}reject/", revision=1, reason="No.")
    assert "saved" not in send().client.cookies
    acme.configure(approvers=["leads", "ben"])
    send()
    assert (body_of(acme.asha.get(f"/cards/{card['id']}"))["state"], "saved" in ben.cookies) == ("rejected", True)


def test_an_error_does_not_start_with_a_field_name(acme):
    asha, path = acme.browser("asha"), f"/admin/cards/{acme.bot.propose(add(NEW))['id']}/"
    page = sender(asha, path, f"{path}reject/", revision=1, reason="Write to mia@acme.co.")()
    assert "The reason holds what looks like an email address." in text_of(page)


@pytest.mark.parametrize(
    ("field", "message", "shown"),
    [
        ("changes[0].text", "Must not be blank.", "The text of change 1 must not be blank."),
        ("changes[0].add.text", "Has 9,000 characters.", "The text of change 1 has 9,000 characters."),
        ("changes[1].replace.key", "Must not be blank.", "The key of change 2 must not be blank."),
        ("cases[1].assert[0].value", "This is required.", "The expected answer of case 2 is required."),
        ("changes[2]", "Two changes name one entry.", "In change 3: Two changes name one entry."),
        ("override", "String should be short.", "The reason should be short."),
        ("stand_in", "Name another person.", "Name another person."),
        ("seen_at", "Must be a time.", "This page is out of date. Reload it and try again."),
    ],
)
def test_errors_in_words(field, message, shown):
    assert error_in_words(field, message) == shown
