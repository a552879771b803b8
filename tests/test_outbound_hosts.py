"""A tenant's list of the hosts that may be called."""

import pytest

from memgov.core.errors import Invalid
from tests.console.forms import text_of
from tests.world import NEW, add, case


def limit(world, hosts):
    world.fleet["outbound_hosts"] = hosts
    return world.apply()


@pytest.mark.parametrize("runner", [{"runner": "http"}, {"runner": "model", "model": "small"}])
def test_a_runner_is_called_only_at_a_listed_host(acme, peer, runner):
    acme.configure(replay={**runner, "url": peer.url})
    assert "Replays in workflow/kyc will fail" in str(limit(acme, ["agent.example.com"]).warnings)
    card = acme.decide(acme.bot.propose(add(NEW), cases=[case("LLP agreement")]))
    assert (card["state"], "outbound_hosts" in card["reason"], peer.calls) == ("failed", True, [])
    assert card["replay"]["note"] == "Not every question could be asked."
    assert "Blocked 127.0.0.1 for workflow/kyc" in text_of(acme.browser("cora").get("/admin/outbound/"))

    limit(acme, ["127.0.0.1"])
    acme.asha.press("replay", card)
    acme.work()
    assert peer.calls
    assert "On 127.0.0.1 for workflow/kyc" in text_of(acme.browser("cora").get("/admin/outbound/"))


def test_a_webhook_and_the_model_stop_when_their_host_leaves_the_list(acme, peer, clock):
    admin = acme.browser("adam")
    admin.post("/admin/webhooks/", {"url": peer.url})
    acme.fleet["model"] = {"name": "small", "url": peer.url}
    assert "The model will not be called" in str(limit(acme, []).warnings)
    assert "outbound_hosts" in text_of(admin.post("/admin/webhooks/", {"url": peer.url}))
    assert text_of(admin.get("/admin/outbound/")).count("Blocked 127.0.0.1") == 3
    acme.bot.remember("agent/bot", "It rained.", kind="episode")
    clock(days=8)
    acme.tick()
    assert (acme.count("pass.due"), peer.calls) == (1, [])


def test_nothing_is_on_by_default(acme, settings):
    settings.CELERY_BROKER_URL = "redis+socket:///tmp/valkey.sock"
    channels = acme.browser("audrey").get("/admin/outbound/").context["channels"]
    assert [each.destinations for each in channels] == [[]] * 15


@pytest.mark.parametrize("hosts", [["https://a.example.com"], ["*.example.com"], ["a.example.com:443"], None])
def test_a_list_that_would_mislead_is_refused(acme, hosts):
    with pytest.raises(Invalid, match="outbound_hosts"):
        limit(acme, hosts)
