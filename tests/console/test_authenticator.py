import base64
import time

from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from memgov.tenancy.actions.sign_in import reset_sign_in
from memgov.tenancy.actor import Actor
from tests.console.test_sign_in import is_signed_in


def code_for(key):
    return TOTP(base64.b32decode(key), 6, SHA1(), 30).generate(time.time()).decode()


def enrol(browser):
    """The key, the code that was given for it, and the recovery codes."""
    key = browser.get("/admin/authenticator/").context["secret"]
    code = code_for(key)
    return key, code, browser.post("/admin/authenticator/", {"code": code}).context["codes"]


def gives(browser, code):
    browser.post("/admin/code/", {"code": code})
    return is_signed_in(browser)


def test_once_it_is_added_every_session_needs_a_code_and_each_code_works_once(acme, globex, clock, owner_sql):
    earlier, browser = acme.browser("ben"), acme.browser("ben")
    assert "code is wrong" in browser.post("/admin/authenticator/", {"code": "000000"}).text
    key, used, recovery = enrol(browser)
    assert is_signed_in(browser)
    for path in ("/admin/memory/", "/admin/authenticator/", "/admin/password/"):
        assert earlier.get(path)["Location"] == f"/admin/code/?next={path}"
    assert not gives(earlier, used)
    clock(seconds=31)
    code = code_for(key)
    assert [
        gives(acme.browser("ben"), each) for each in (f"{code[:3]} {code[3:]}", code, recovery[0], recovery[0], "é")
    ] == [True, False, True, False, False]
    assert key not in str(owner_sql.execute("SELECT data FROM mfa_authenticator").fetchall())
    with globex.inside():
        assert Authenticator.objects.count() == 0


def test_guessing_is_stopped_and_the_server_can_reset_it(acme):
    *_, recovery = enrol(first := acme.browser("ben"))
    browser = acme.browser("ben")
    assert not any(gives(browser, code) for code in ("1", "2", "3", "4", "5", recovery[0]))
    with acme.inside():
        reset_sign_in(acme.principal("ben"), actor=Actor.process())
    assert (is_signed_in(acme.browser("ben")), is_signed_in(first), is_signed_in(browser)) == (True, False, False)


def test_a_tenant_that_requires_it_lets_nobody_past_without_one(acme):
    browser = acme.browser("ben")
    acme.fleet["sign_in"] = {"require": ["totp"]}
    acme.apply()
    assert browser.post(f"/admin/people/{acme.principal('ben').id}/tokens/")["Location"].startswith(
        "/admin/authenticator/"
    )
    *_, recovery = enrol(browser)
    browser.post("/admin/authenticator/", {"remove": 1, "code": "000000"})
    assert is_signed_in(browser)
    browser.post("/admin/authenticator/", {"remove": 1, "code": recovery[0]})
    assert not is_signed_in(browser)
