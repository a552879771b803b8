"""The commands of docs/slack.md."""

from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

from memgov.cli.main import app
from memgov.core.errors import Refusal
from memgov.core.tenant import tenant_tables
from memgov.slack.models import Workspace
from tests.client.howto import commands_in
from tests.console.forms import text_of
from tests.slack.stand_in import SECRET, TOKEN
from tests.slack.steps import catch_up, connect, sent, state_of
from tests.world import KYC, NEW

CONNECT, DISCONNECT = commands_in("slack")


@pytest.fixture
def run(acme, monkeypatch):
    monkeypatch.setattr("memgov.cli.database.database", nullcontext)  # the test's own is open already

    def command(arguments):
        arguments = [acme.name if each == "acme" else each for each in arguments]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return command


def test_the_pages_commands_connect_and_disconnect(acme, installed, run, owner_sql):
    assert installed.request_path in run(CONNECT)
    assert installed.manifest["settings"]["interactivity"]["request_url"].endswith("/slack/acme")
    card, admin = sent(acme), acme.browser("adam")
    approve = installed.buttons("asha")["Approve"]
    assert (KYC in text_of(admin.get("/admin/outbound/")), KYC in acme.notices("cora", "Slack")[0]) == (True, True)
    rows = [owner_sql.execute(f"SELECT * FROM {t} WHERE tenant_id = %s", [acme.id]).fetchall() for t in tenant_tables()]
    assert (TOKEN in str(rows), SECRET in str(rows)) == (False, False)

    run(DISCONNECT)
    assert installed.press("asha", approve).status_code == 404
    assert (state_of(acme, card), NEW in str(installed.messages)) == ("open", False)
    catch_up(acme)
    assert KYC not in text_of(admin.get("/admin/outbound/"))


def test_connecting_again_before_the_worker_has_finished_brings_the_cards_back(acme, slack, run):
    sent(acme)
    run(DISCONNECT)
    catch_up(acme)
    run(CONNECT)
    catch_up(acme)
    assert (NEW in slack.sees("asha"), len(slack.inbox("asha"))) == (True, 1)


def test_disconnecting_finishes_after_the_app_has_been_removed(acme, slack, run):
    sent(acme)
    slack.is_revoked = True
    run(DISCONNECT)
    catch_up(acme)
    with acme.inside():
        assert not Workspace.objects.exists()


@pytest.mark.parametrize(
    ("scope", "variable", "value", "says"),
    [
        ("user/asha", "UNUSED", "", "never sent"),
        ("workflow/none", "UNUSED", "", "no scope"),
        (KYC, "SECRET", "", "Set MEMGOV_SLACK_SECRET_"),
        (KYC, "TOKEN", "two\nlines", "Set MEMGOV_SLACK_TOKEN_"),
        (KYC, "TOKEN", "wrong", "invalid_auth"),
    ],
)
def test_a_wrong_set_up_is_refused_and_connects_nothing(acme, installed, monkeypatch, scope, variable, value, says):
    monkeypatch.setenv(f"MEMGOV_SLACK_{variable}_{acme.name.upper()}", value)
    with pytest.raises(Refusal, match=says):
        connect(acme, scope)
    with acme.inside():
        assert not Workspace.objects.exists()
