import secrets
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from memgov.tenancy.actions import sign_in
from tests.console.forms import text_of

PASSWORD = "three tamarind pods"


@pytest.fixture
def visitor():
    """From an address of its own, so that other tests' tries do not count against it."""
    return Client(REMOTE_ADDR=secrets.token_hex(8))


def set_password(browser, password=PASSWORD, **more):
    return browser.post("/admin/password/", {"password": password, "again": password, **more})


def try_password(visitor, name, password=PASSWORD, query=""):
    return visitor.post(f"/admin/login/{query}", {"username": name, "password": password})


def is_signed_in(browser):
    return browser.get("/admin/").status_code == 200


def test_a_link_signs_in_once_and_opens_on_waiting_for_me(acme, visitor):
    link = acme.link("asha")
    assert Client().head(link).status_code == 405  # a link checker does not use it up
    page = text_of(Client().get(link, follow=True))
    assert "Nothing is waiting for you" in page
    assert "Set a password so that you can sign in again" in page
    assert "has been used" in text_of(visitor.get(link), 403)
    assert not is_signed_in(visitor)


def test_a_link_expires(acme, visitor):
    link = acme.link("asha")
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert visitor.get(link).status_code == 403


def test_a_link_for_another_tenant_replaces_the_session(acme, globex):
    browser = acme.browser("asha")
    assert f"{globex.name}/ben" in text_of(browser.get(globex.link("ben"), follow=True))


def test_a_password_signs_in_to_its_own_tenant_only(acme, globex, visitor):
    assert set_password(acme.browser("asha")).status_code == 302
    assert "do not match" in text_of(try_password(visitor, f"{globex.name}/asha"))
    assert try_password(visitor, f" {acme.name}/Asha ", query="?next=/admin/cards/")["Location"] == "/admin/cards/"
    assert is_signed_in(visitor)
    visitor.post("/admin/logout/")
    assert not is_signed_in(visitor)


def test_signing_in_does_not_redirect_to_another_site(acme, visitor):
    set_password(acme.browser("asha"))
    assert try_password(visitor, f"{acme.name}/asha", query="?next=//example.com/")["Location"] == "/admin/"


def test_a_weak_password_is_refused(acme):
    assert "too common" in text_of(set_password(acme.browser("asha"), "password123"))


def test_changing_a_password_takes_the_old_one_or_a_fresh_link_and_ends_other_sessions(acme):
    browser = acme.browser("asha")
    set_password(browser)
    assert "not your current password" in text_of(set_password(browser, "another good one", current="wrong"))
    assert set_password(acme.browser("asha"), "another good one").status_code == 302
    assert not is_signed_in(browser)


def test_guessing_at_an_account_is_throttled_and_audited(acme, visitor):
    set_password(acme.browser("asha"))
    name = f"{acme.name}/asha"
    assert [try_password(visitor, name, "guess").status_code for _ in range(5)] == [200] * 5
    assert "Too many tries" in text_of(try_password(Client(REMOTE_ADDR="elsewhere"), name), 429)
    assert [event.details["code"] for event in acme.events("request.refused")] == ["wrong_password"] * 5 + [
        "too_many_tries"
    ]
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert try_password(visitor, name).status_code == 302


def test_guessing_from_one_address_is_throttled_across_accounts_and_links(acme, visitor, monkeypatch):
    monkeypatch.setattr(sign_in, "TRIES_PER_ADDRESS", 3)
    assert [visitor.get(acme.link("asha")).status_code for _ in range(4)] == [302] * 4
    assert [try_password(visitor, f"{acme.name}/p{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert visitor.get("/admin/link/guess").status_code == 429


def test_a_form_without_its_csrf_token_is_refused(acme):
    browser = Client(enforce_csrf_checks=True)
    browser.get(acme.link("asha"))
    assert set_password(browser).status_code == 403


def test_a_session_is_no_api_credential_and_a_token_no_session(acme):
    assert acme.browser("asha").get("/api/v1/cards").status_code == 401
    assert Client().get("/admin/", headers={"Authorization": f"Bearer {acme.asha.token}"}).status_code == 302


@pytest.mark.parametrize(
    ("came_from", "resumed"),
    [("http://testserver/admin/journal/?tag=a", "/admin/journal/%3Ftag%3Da"), ("https://a.example/b", "/admin/")],
)
def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(acme, visitor, came_from, resumed):
    reply = visitor.post("/admin/away/", HTTP_REFERER=came_from)
    assert reply["Location"] == f"/admin/login/?next={resumed}"


def test_the_address_of_a_new_token_opens_as_a_page(acme):
    reply = acme.browser("ben").get(f"/admin/people/{acme.principal('ben').id}/tokens/")
    assert "Opening it has changed nothing" in text_of(reply, 405)
