import pytest
from django.test import Client

from memgov.core.errors import Refusal
from tests.console.test_single_sign_on import ASHA, provider, sign_in  # noqa: F401
from tests.provisioning.directory import Directory, members, new_token

TEAMS = {"leads": "KYC Leads", "night": "Night Shift"}


@pytest.fixture
def oidc(acme, provider):  # noqa: F811
    acme.fleet["teams"] += [{"handle": "night", "members": ["bot"]}, {"handle": "chess", "members": ["asha"]}]
    acme.fleet["sign_in"] |= {"groups_claim": "groups", "groups_scope": "groups", "teams": TEAMS}
    acme.apply()
    return provider


def test_signing_in_joins_and_leaves_the_mapped_teams_and_the_file_does_not_undo_it(acme, oidc):
    assert "groups" in Client().post("/admin/oidc/", {"organisation": acme.name})["Location"]
    oidc.token_claims = {"groups": ["Night Shift", "admin", {"odd": 1}]}
    assert sign_in(acme, oidc)[1].status_code == 302
    assert acme.apply(prune=True).changes == []
    found = [members(acme, each) for each in ("leads", "night", "chess")]
    assert (found, acme.principal("asha").roles) == ([["abe", "amir"], ["asha", "bot"], ["asha"]], [])

    oidc.token_claims, oidc.claims = {}, ASHA | {"groups": "KYC Leads"}
    sign_in(acme, oidc)
    acme.work()
    assert (members(acme), members(acme, "night")) == (["abe", "amir", "asha"], ["bot"])
    assert acme.notices("abe", "The identity provider added asha to the team leads")
    oidc.claims = dict(ASHA)
    sign_in(acme, oidc)
    assert members(acme) == ["abe", "amir"]


def test_the_claim_leaves_a_team_to_scim_and_a_provisioned_person_can_sign_in(acme, oidc):
    acme.fleet["sign_in"]["scim"] = True
    acme.apply()
    idp = Directory(new_token(acme))
    idp.group("KYC Leads", idp.add("nia"))
    oidc.claims = {"sub": "u-9", "email": "nia@example.com", "email_verified": True, "groups": ["Night Shift"]}
    assert sign_in(acme, oidc)[1].status_code == 302
    assert (members(acme), members(acme, "night")) == (["nia"], ["bot", "nia"])


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"groups_claim": "groups", "teams": {"leads": "L"}}, "needs oidc"),
        ({"teams": {"leads": "L"}}, "give a groups_claim"),
        ({"scim": True, "teams": {"laeds": "L"}}, "laeds is not among the file's teams"),
    ],
)
def test_settings_that_could_not_work_are_refused(acme, settings, fault):
    acme.fleet["sign_in"] = settings
    with pytest.raises(Refusal, match=fault):
        acme.apply()
