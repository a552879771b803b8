"""A form that was opened before somebody else's change does not undo it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.console.forms import fields_of, submit, text_of
from tests.console.test_manage import path_of, scope_path
from tests.world import BOARD, KYC

STALE = "Nothing was saved"


def test_a_stale_tab_does_not_give_back_a_role_and_keeps_what_was_typed(acme):
    admin, path = acme.browser("adam"), path_of(acme, "cora")
    tab = fields_of(admin.get(path))
    submit(admin, path, {"roles": []})
    again = admin.post(path, tab | {"email": "cora@example.com"})
    assert f"{STALE}, because “Roles” changed" in text_of(again)
    assert (acme.principal("cora").roles, acme.principal("cora").email) == ([], "")
    assert admin.post(path, fields_of(again)).status_code == 302
    assert (acme.principal("cora").roles, acme.principal("cora").email) == ([], "cora@example.com")


def test_a_stale_tab_does_not_give_back_a_reader_and_ticks_from_both_tabs_are_kept(acme):
    admin, path = acme.browser("adam"), scope_path(acme)
    tab = fields_of(admin.get(path))
    submit(admin, path, {"readers": ["bot"], "each_team": "on"})
    again = admin.post(path, tab | {"readers": ["ben", "bot", "otto"]})
    assert STALE in text_of(again)
    admin.post(path, fields_of(again))
    with acme.inside():
        scope = acme.scope(KYC)
        assert (sorted(each.handle for each in scope.readers), scope.each_team) == (["bot", "otto"], True)


@pytest.mark.parametrize(
    ("handle", "page", "to", "first", "second"),
    [
        ("adam", lambda w: path_of(w, "leads"), None, {"members": ["abe"]}, {"name": "Leads"}),
        ("adam", lambda w: f"/admin/scopes/{w.scope(BOARD).id}/", None, {"members": ["bot"]}, {"lifetime_days": "9"}),
        (
            "omar",
            lambda w: f"{w.principal('bot').agent_path}contract/",
            None,
            {"delivery": "Post"},
            {"grace_minutes": "9"},
        ),
        ("ben", lambda w: "/admin/memory/", "/admin/memory/rhythm/", {"review_days": "5"}, {"cold_days": "9"}),
    ],
    ids=["team", "board", "contract", "review schedule"],
)
def test_each_settings_form_keeps_both_changes(acme, handle, page, to, first, second):
    browser, path = acme.browser(handle), page(acme)
    tab = fields_of(browser.get(path))
    assert submit(browser, path, first, to).status_code == 302
    again = browser.post(to or path, tab | second)
    assert STALE in text_of(again)
    assert browser.post(to or path, fields_of(again)).status_code == 302
    assert (first | second).items() <= fields_of(browser.get(path)).items()


def test_a_field_that_both_changed_shows_the_other_value_before_it_is_replaced(acme):
    admin, path = acme.browser("adam"), path_of(acme, "ben")
    tab = fields_of(admin.get(path))
    submit(admin, path, {"name": "Ben Ode"})
    assert admin.post(path, tab | {"name": "Ben Ode"}).status_code == 302
    again = admin.post(path, tab | {"name": "Benedikt"})
    assert "Meanwhile this was changed to “Ben Ode”" in text_of(again)
    admin.post(path, fields_of(again))
    assert acme.principal("ben").name == "Benedikt"


def test_a_stale_tab_does_not_replace_a_stand_in(acme):
    asha, path = acme.browser("asha"), path_of(acme, "asha")
    tab = fields_of(asha.get(path)) | {"until": str(timezone.localdate() + timedelta(days=3))}
    asha.post("/admin/away/", tab | {"stand_in": "abe"})
    assert "changed to “abe”" in text_of(asha.post("/admin/away/", tab | {"stand_in": "amir"}))
    assert acme.principal("asha").stand_in_id == acme.principal("abe").id
