from urllib.parse import urlsplit

import pytest
from django.test import Client

from tests.console.test_sign_in import is_signed_in, set_password, try_password
from tests.provider import CLIENT, SECRET, providing

ASHA = {"sub": "u-1", "email": "Asha@Example.com", "email_verified": True}


@pytest.fixture
def provider(acme, settings, monkeypatch):
    settings.MEMGOV_OUTBOUND_ALLOW = ["127.0.0.1"]
    monkeypatch.setenv(f"MEMGOV_OIDC_SECRET_{acme.name.upper()}", SECRET)
    with providing() as provider:
        provider.claims = dict(ASHA)
        acme.fleet["people"][0]["email"] = "asha@example.com"
        acme.fleet["sign_in"] = {"oidc": {"issuer": provider.url, "client_id": CLIENT}}
        acme.apply()
        yield provider


def sign_in(world, provider, **form):
    """The browser, and the last reply."""
    browser = Client()
    reply = browser.post("/admin/oidc/", {"organisation": world.name, **form})
    if reply.status_code == 302:
        reply = browser.get(provider.authorize(urlsplit(reply["Location"]).query))
    return browser, reply


def test_a_person_is_found_by_verified_email_once_and_then_by_their_id(acme, provider, owner_sql):
    browser, reply = sign_in(acme, provider, next="/admin/inbox/")
    assert (reply["Location"], browser.get("/admin/").context["user"].handle) == ("/admin/inbox/", "asha")
    provider.claims = {"sub": "u-1"}
    assert sign_in(acme, provider, next="https://elsewhere.example/")[1]["Location"] == "/admin/"
    provider.claims = ASHA | {"sub": "somebody with her old address"}
    assert sign_in(acme, provider)[1].status_code == 403
    assert [event.details["method"] for event in acme.events("person.signed_in")] == ["oidc", "oidc"]
    assert owner_sql.execute("SELECT FROM socialaccount_socialaccount").rowcount == 0


@pytest.mark.parametrize(
    ("claims", "token"),
    [
        (ASHA | {"email_verified": False}, {}),
        ({"sub": "u-1", "email": "asha@example.com"}, {}),
        (ASHA | {"email": "stranger@example.com"}, {}),
        (ASHA | {"email": ""}, {}),
        (ASHA, {"aud": "another client"}),
        (ASHA, {"iss": "https://elsewhere.example"}),
        (ASHA, {"exp": 1}),
        (ASHA, {"sub": "u-2"}),
    ],
)
def test_an_answer_that_does_not_prove_who_they_are_lets_nobody_in(acme, provider, claims, token):
    provider.claims, provider.token_claims = claims, token
    browser, reply = sign_in(acme, provider)
    assert (reply.status_code, is_signed_in(browser)) == (403, False)


def test_a_callback_works_only_in_the_browser_that_began_it(acme, provider):
    onward = Client().post("/admin/oidc/", {"organisation": acme.name})["Location"]
    assert Client().get(provider.authorize(urlsplit(onward).query)).status_code == 403


def test_a_fault_in_the_settings_is_named(acme, globex, provider, settings, monkeypatch):
    assert "has single sign-on" in sign_in(globex, provider)[1].text
    monkeypatch.setenv(f"MEMGOV_OIDC_SECRET_{acme.name.upper()}", "wrong")
    assert "check its settings" in sign_in(acme, provider)[1].text
    settings.MEMGOV_OUTBOUND_ALLOW = []
    assert "MEMGOV_OUTBOUND_ALLOW" in sign_in(acme, provider)[1].text
    acme.fleet["outbound_hosts"] = []
    acme.apply()
    assert "outbound_hosts" in sign_in(acme, provider)[1].text


def test_requiring_it_ends_passwords_at_once_and_leaves_the_servers_own_link(acme, provider):
    set_password(acme.browser("ben"))
    try_password(earlier := Client(), f"{acme.name}/ben")
    assert is_signed_in(earlier)
    acme.fleet["sign_in"]["require"] = ["oidc"]
    acme.apply()
    assert not is_signed_in(earlier)
    assert "uses single sign-on" in try_password(Client(), f"{acme.name}/ben").text
    assert (is_signed_in(sign_in(acme, provider)[0]), is_signed_in(acme.browser("ben"))) == (True, True)


def test_an_admin_cannot_point_somebodys_email_at_an_account_of_their_own(acme, provider):
    acme.browser("ben")
    reply = acme.browser("adam").post(f"/admin/people/{acme.principal('ben').id}/", {"email": "adam2@example.com"})
    assert ("only by fleet file" in reply.text, acme.principal("ben").email) == (True, "")


def test_the_provider_sends_people_back_to_the_servers_own_address(acme, provider, settings):
    settings.MEMGOV_URL = "http://localhost:8443"
    sent = Client(headers={"Host": "127.0.0.1"}).post("/admin/oidc/", {"organisation": acme.name})["Location"]
    assert provider.authorize(urlsplit(sent).query).startswith(
        f"http://localhost:8443/admin/oidc/{acme.name}/callback/"
    )


def test_the_token_endpoints_method_can_be_set_and_a_failure_is_logged(acme, provider, caplog):
    provider.wants_basic = True
    assert sign_in(acme, provider)[1].status_code == 403
    assert ("the provider said invalid_grant" in caplog.text, SECRET in caplog.text) == (True, False)
    acme.fleet["sign_in"]["oidc"]["token_auth_method"] = "client_secret_basic"
    acme.apply()
    assert sign_in(acme, provider)[1].status_code == 302
