"""The journal, and compaction: what is promoted is still recalled, and what goes cold is still there for audit."""

import json

from django.utils import timezone

from tests.console.forms import submit, text_of
from tests.world import KYC, body_of, refused

OWN = "agent/bot"


def write(world, text, **more):
    return body_of(world.bot.post("/journal", text=text, **more), 201)["entry"]


def journal(caller, query=""):
    return [each["text"] for each in body_of(caller.get(f"/journal?scope={OWN}&{query}"))["items"]]


def test_it_is_append_only_by_day_and_a_correction_points_at_the_old_episode(acme):
    old = write(acme, "The build took 9 minutes.", tags=["ci"], day="2026-01-05")
    path, fact = f"/entries/{old['id']}", acme.bot.remember(OWN, "A fact.")
    for caller, change in (
        (acme.bot, {"text": "Never."}),
        (acme.bot, {"expires_at": "2020-01-01T00:00:00Z"}),
        (acme.omar, {"kind": "fact", "day": None}),
    ):
        refused(caller.patch(path, version=1, **change), 409, "append_only")
    refused(acme.bot.send("DELETE", f"{path}?version=1"), 409, "append_only")
    refused(acme.bot.patch(f"/entries/{fact['id']}", version=1, kind="episode"), 409, "append_only")
    for bad in ({"corrects": fact["id"]}, {"day": "2999-01-01"}, {"day": 5}):
        refused(acme.bot.post("/journal", text="x", **bad), 422, "invalid")

    new = write(acme, "It took 19.", corrects=old["id"])
    assert body_of(acme.bot.post("/recall", query="build"))["results"][0]["corrected_by"] == new["id"]
    assert journal(acme.bot, "day=2026-01-05") == journal(acme.bot, "tag=ci") == [old["text"]]
    assert journal(acme.bot, "since=2026-01-06") == [new["text"]]


def test_the_owner_is_shown_the_journal_since_the_last_pass_and_promoted_facts_outlive_cold_episodes(acme, clock):
    lasting, _ = write(acme, "Learnt that exports stop at 500 rows."), write(acme, "The printer jammed.")
    then = timezone.now().isoformat()
    clock(days=6)
    acme.tick()
    assert acme.notices("omar") == []
    clock(days=2)
    acme.tick()
    assert acme.notices("omar") == [f"The journal of {OWN} has 2 new episodes. Promote what is worth keeping."]
    assert body_of(acme.omar.get("/cards"))["items"] == []  # with no model, nothing is invented

    omar, path = acme.browser("omar"), acme.scope(OWN).pass_path
    assert "printer" in text_of(omar.get(path))
    form = {"text": "Exports stop at 500 rows.", "kind": "fact", "scope": OWN}
    assert "Promoted: Exports" in text_of(omar.post(f"/admin/journal/episodes/{lasting['id']}/promote/", form))
    submit(omar, path, {}, to=f"{path}finish/")
    write(acme, "A later day.")
    assert [each["text"] for each in body_of(acme.omar.get(f"/journal/pass?scope={OWN}"))["items"]] == ["A later day."]

    clock(days=84)
    acme.tick()
    recalled = body_of(acme.bot.post("/recall", query="exports printer"))
    assert [(hit["text"], hit["derived_from"]) for hit in recalled["results"]][:1] == [(form["text"], [lasting["id"]])]
    assert ("printer" in str(recalled["results"]), {"reason": "cold", "count": 2} in recalled["omitted"]) == (
        False,
        True,
    )
    assert (journal(acme.bot), len(journal(acme.omar, "cold=true"))) == (["A later day."], 3)
    refused(acme.bot.get(f"/entries/{lasting['id']}"), 404, "not_found")
    refused(acme.bot.get("/journal?cold=true"), 403, "people_only")
    assert (acme.omar.entry(lasting)["cold"], acme.count("entry.went_cold")) == (True, 2)
    assert "The printer jammed." in acme.bot.recall("printer", as_of=then)


def test_an_old_day_that_is_written_up_now_stays_warm_until_a_pass_has_covered_it(acme):
    write(acme, "Long ago.", day="2020-01-01")
    acme.tick()
    assert journal(acme.bot) == ["Long ago."]
    body_of(acme.omar.post("/journal/pass", scope=OWN, until="2999-01-01T00:00:00Z"))
    acme.tick()
    assert journal(acme.bot) == []


def test_promotion_passes_the_same_door(acme):
    path = f"/journal/{write(acme, 'Trusts are slow.')['id']}/promote"
    assert body_of(acme.bot.post(path, kind="rule"), 202)["card"]["scope"] == OWN
    assert body_of(acme.bot.post(path, scope=KYC), 202)["card"]["missing"] == ["source", "corrected"]


def test_a_model_suggests_one_card_whose_entries_say_where_they_came_from(acme, clock, peer):
    acme.fleet["model"] = {"name": "small", "url": peer.url}
    acme.apply()
    first, second, bad = (
        write(acme, text) for text in ("Mira joined Acme as CTO.", "Exports failed twice.", "Poison.")
    )
    body_of(acme.omar.post(f"/entries/{bad['id']}/quarantine", reason="Bad."))
    cto = {"subject": "company:Acme", "relation": "cto", "from": [1]}
    answer = {
        "summaries": [
            {"text": "Exports are unreliable.", "from": [2]},
            {"text": "Uncited.", "from": []},
            {"text": "Miscited.", "from": [3]},
            {"text": "password=Example123", "from": [1]},
            "nonsense",
        ],
        "facts": [
            cto | {"object": "person:Mira"},
            cto | {"object": "person:Bo"},
            cto | {"object": "Mira", "relation": "x"},
        ],
    }
    peer.reply = lambda call: {"choices": [{"message": {"content": f"```json\n{json.dumps(answer)}\n```"}}]}
    for _ in range(2):
        clock(days=8)
        acme.tick()
    assert (len(peer.calls), "Poison" in str(peer.bodies)) == (1, False)

    (card,) = body_of(acme.omar.get("/cards"))["items"]
    assert (card["proposer"], acme.bot.recall("unreliable", kinds=["fact"])) == ("memgov", [])
    assert "Exports are unreliable." in text_of(acme.browser("omar").get(acme.scope(OWN).pass_path))
    body_of(acme.omar.approve(card))
    acme.work()
    facts = [(each["text"], each["derived_from"]) for each in acme.bot.entries(OWN) if each["kind"] == "fact"]
    assert facts == [("Exports are unreliable.", [second["id"]]), ("Acme, cto: Mira", [first["id"]])]
