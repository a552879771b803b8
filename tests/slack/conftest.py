from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.slack.stand_in import SECRET, TOKEN, serving
from tests.slack.steps import connect
from tests.world import KYC

MANIFEST = YAML(typ="safe").load(Path(__file__).parents[2] / "memgov/slack/manifest.yaml")


@pytest.fixture
def installed(acme, settings, monkeypatch):
    """A Slack that has the app and some of the cast, and that memgov is not yet connected to."""
    with serving(acme.name, MANIFEST) as slack:
        settings.MEMGOV_SLACK_API_URL, settings.MEMGOV_OUTBOUND_ALLOW = slack.url, ["127.0.0.1"]
        monkeypatch.setenv(f"MEMGOV_SLACK_TOKEN_{acme.name.upper()}", TOKEN)
        monkeypatch.setenv(f"MEMGOV_SLACK_SECRET_{acme.name.upper()}", SECRET)
        for person in acme.fleet["people"]:
            person["email"] = f"{person['handle']}@example.com"
        acme.apply()
        for handle in ("asha", "abe", "ben", "otto"):  # amir approves, and is not in Slack
            slack.add_user(handle)
        yield slack


@pytest.fixture
def slack(acme, installed):
    connect(acme, KYC)
    return installed
