import pytest

from tests.provisioning.directory import Directory, new_token


@pytest.fixture
def idp(acme):
    """SCIM is on, the group KYC Leads fills leads, and asha, abe, omar and adam have emails."""
    for person in acme.fleet["people"]:
        if person["handle"] in ("asha", "abe", "omar", "adam"):
            person["email"] = f"{person['handle']}@example.com"
    acme.fleet["sign_in"] = {"scim": True, "teams": {"leads": "KYC Leads"}}
    acme.apply()
    return Directory(new_token(acme))
