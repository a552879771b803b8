import io
import json
import zipfile

import pytest
from django.utils import timezone

from memgov.core.errors import Invalid
from tests.privacy.markers import OWN
from tests.world import ADS, BOARD, CALLS, KYC, NEW, Caller, add, body_of, refused

TEA = "Likes green tea."
FORM = {"purpose": CALLS, "basis": "consent", "evidence": "On the call."}


def give(world, **settings):
    world.fleet["agents"][0] |= settings
    world.apply()


def routes_serving(text, caller, entry, **about):
    named, now = "&".join(f"{name}={value}" for name, value in about.items()), timezone.now().isoformat()
    replies = {
        "recall": caller.post("/recall", query="tea", **about),
        "as_of": caller.post("/recall", query="tea", as_of=now, **about),
        "context": caller.post("/context", **about),
        "list": caller.get(f"/entries?{named}"),
        "one": caller.get(f"/entries/{entry['id']}?{named}"),
        "versions": caller.get(f"/entries/{entry['id']}/versions?{named}"),
        "graph": caller.get(f"/graph?entity=person:c&{named}"),
        "changes": caller.get("/boards/research/changes"),
    }
    exported = json.dumps([caller.download(BOARD, layout) for layout in ("markdown", "json")])
    return {name for name, reply in replies.items() if text in reply.text} | ({"export"} if text in exported else set())


def test_an_entry_is_served_only_to_a_read_that_names_its_subject_and_purpose_while_the_basis_holds(acme):
    about, ads, other = acme.consent("c-1"), acme.consent("c-1", ADS), acme.consent("c-2")
    fact = {"subject": "person:c", "relation": "city", "object": "Pune"}
    entry = acme.bot.remember(BOARD, TEA, triple=fact, pinned=True, **about)
    naming = {"recall", "as_of", "context", "list", "one", "versions", "graph"}
    for caller in (acme.bot, acme.ben):
        assert routes_serving(TEA, caller, entry, **about) == naming
    for wrong in ({}, {"subject": "c-1"}, {"purpose": CALLS}, ads, other, about | {"purpose": "undeclared"}):
        assert routes_serving(TEA, acme.bot, entry, **wrong) == set()

    assert body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))["state"] == "withdrawn"
    assert routes_serving(TEA, acme.bot, entry, **about) == routes_serving(TEA, acme.ben, entry, **about) == set()
    reply = body_of(acme.bot.post("/recall", query="tea", **about))
    assert (reply["omitted"], "No basis" in reply["notice"]) == ([{"reason": "no_basis", "count": 1}], True)
    refused(acme.bot.patch(f"/entries/{entry['id']}", version=1, pinned=False), 404, "not_found")
    acme.consent("c-1")
    assert routes_serving(TEA, acme.bot, entry, **about) == naming


def test_a_write_needs_a_declared_purpose_and_a_basis_and_points_at_its_record(acme):
    record = body_of(acme.cora.post("/subjects/c-1/consents", **FORM), 201)
    for scope in (OWN, KYC):
        for about in ({"subject": "c-1"}, {"purpose": CALLS}, {"subject": "c-1", "purpose": "undeclared"}):
            refused(acme.bot.post("/entries", scope=scope, text=TEA, **about), 422, "invalid")
        for about in ({"subject": "c-1", "purpose": ADS}, {"subject": "c-2", "purpose": CALLS}):
            refused(acme.bot.post("/entries", scope=scope, text=TEA, **about), 422, "subject_needs_consent")
    entry = acme.bot.remember(OWN, TEA, subject="c-1", purpose=CALLS)
    newer = body_of(acme.cora.post("/subjects/c-1/consents", **FORM | {"basis": "legitimate_interest"}), 201)
    edited = body_of(acme.bot.patch(f"/entries/{entry['id']}", version=1, text="Likes coffee."))["entry"]
    assert (entry["consent"], edited["consent"]) == (record["id"], newer["id"])
    refused(acme.bot.patch(f"/entries/{entry['id']}", version=2, subject=None, purpose=None), 422, "invalid")
    refused(acme.bot.post("/entries", scope=OWN, text="Drinks.", derived_from=[entry["id"]]), 422, "invalid")


def test_each_subject_has_keys_of_its_own_and_a_reference_may_look_like_a_number(acme):
    abouts = [{}, acme.consent("4111111111111111"), acme.consent("c-2")]
    entries = [acme.bot.remember(OWN, f"Drink {n}.", key="drink", **about) for n, about in enumerate(abouts)]
    assert (
        body_of(acme.bot.post("/entries", scope=OWN, text="Drink 2.", key="drink", **abouts[2]))["entry"] == entries[2]
    )
    refused(acme.bot.post("/entries", scope=OWN, text="Other.", key="drink", **abouts[1]), 409, "key_taken")
    assert sorted(acme.bot.recall("drink", **abouts[1])) == ["Drink 0.", "Drink 1."]


def test_an_agent_records_a_basis_only_with_the_capability_and_never_after_a_withdrawal(acme):
    refused(acme.bot.post("/subjects/c-1/consents", **FORM), 403, "not_recorder")
    give(acme, capabilities=["record_consent"])
    first, second = (body_of(acme.bot.post("/subjects/c-1/consents", **FORM), 201) for _ in range(2))
    assert first == second
    refused(acme.bot.post("/subjects/c 1/consents", **FORM), 422, "invalid")
    refused(acme.bot.delete(f"/subjects/c-1/consents/{ADS}"), 404, "not_found")
    body_of(acme.bot.delete(f"/subjects/c-1/consents/{CALLS}"))
    for basis in ("consent", "legitimate_interest"):
        refused(acme.bot.post("/subjects/c-1/consents", **FORM | {"basis": basis}), 403, "basis_withdrawn")
    acme.consent("c-1")
    states = [each["state"] for each in body_of(acme.cora.get("/subjects/c-1/consents"))["items"]]
    assert states == ["withdrawn", "in_force"]


def test_an_agent_is_held_to_its_purposes(acme):
    ads = acme.consent("c-1", ADS)
    entry = acme.bot.remember(OWN, TEA, **ads)
    give(acme, purposes=[CALLS], capabilities=["record_consent"])
    for reply in (
        acme.bot.post("/recall", query="tea", **ads),
        acme.bot.post("/context", **ads),
        acme.bot.post("/entries", scope=OWN, text="More.", **ads),
        acme.bot.post("/subjects/c-2/consents", **FORM | {"purpose": ADS}),
    ):
        refused(reply, 403, "purpose_forbidden")
    refused(acme.bot.patch(f"/entries/{entry['id']}", version=1, pinned=True), 404, "not_found")
    with pytest.raises(Invalid, match="sales is not among"):
        give(acme, purposes=["sales"])


def test_a_card_is_compared_and_replayed_as_a_read_about_its_subject_and_a_withdrawal_closes_it(acme):
    one, two = acme.consent("c-1"), acme.consent("c-2")
    published = acme.publish(add("The limit is 5 lakh.", key="limit", **one))
    assert acme.bot.propose(add("The limit is 9 lakh.", key="limit", **two))["related"] == []
    assert acme.bot.propose(add("The limit is 8 lakh."))["related"] == []
    rival = acme.bot.propose(add("The limit is 7 lakh.", **one))
    assert [each["relation"] for each in rival["related"]] == ["conflict"]
    assert [len(body_of(caller.get("/cases"))["items"]) for caller in (acme.asha, acme.bot, acme.ben)] == [1, 0, 0]

    body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))
    for caller in (acme.asha, acme.bot):
        assert [(each["state"], each["changes"]) for each in map(caller.card, (published, rival))] == [
            ("published", []),
            ("withdrawn", []),
        ]
    assert [each["origin"] for each in acme.publish(add(NEW))["replay"]["results"]] == ["card"]


def test_a_replays_token_reads_only_the_subject_of_its_case(acme, peer):
    one, two, served = acme.consent("c-1"), acme.consent("c-2"), []
    acme.publish(add("Likes black tea.", **two))
    acme.configure(replay={"runner": "http", "url": peer.url, "concurrency": 1})

    def agent(call):
        if call["about"] == [one] and call["phase"] == "after":
            served.extend(Caller(call["token"]).recall("tea", **about) for about in (one, two, {}))
        return {"answer": call["context"]}

    peer.reply = agent
    acme.publish(add(TEA, **one))
    assert served == [[TEA], [], []]


def test_a_kept_reply_and_an_unconfirmed_change_follow_the_basis_too(acme):
    about, session = acme.consent("c-1"), acme.bot.session(subject="c-1").split("/")[-1]
    write = ("POST", "/entries", {"scope": OWN, "text": TEA, **about})
    body_of(acme.bot.send(*write, Idempotency_Key="k"), 201)
    acme.bot.propose(add("Banks in Pune.", **about), session=session)
    assert ["Pune" in acme.bot.context(session=session, **named)["text"] for named in (about, {})] == [True, False]
    body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))
    refused(acme.bot.send(*write, Idempotency_Key="k"), 409, "basis_withdrawn")


def test_the_page_and_the_export_have_all_about_one_subject_and_nothing_about_another(acme):
    one, two, browser = acme.consent("c-1"), acme.consent("c-2"), acme.browser("cora")
    entry = acme.bot.remember(OWN, "Liked <b>coffee</b>.", **one)
    body_of(acme.bot.patch(f"/entries/{entry['id']}", version=1, text=TEA))
    acme.bot.propose(add("Has a son.", **one), add("OTHER has a mother.", **two), correction="OTHER said so.")
    body_of(acme.bot.put(f"{acme.bot.session(subject='c-1')}/state/mood", value="cheerful"))
    acme.bot.acting_for("ben").recall("tea", **one)
    acme.consent("c-1", ADS)  # which keeps the session open
    body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))

    path = browser.get("/admin/subjects/?ref=c-1").context["page"][0].path
    assert all(words in browser.get(path).text for words in (TEA, "bot for ben", "Not served", "The signed form."))
    with zipfile.ZipFile(io.BytesIO(browser.get(f"{path}export/").content)) as zipped:
        files = [zipped.read(name).decode() for name in ("subject.html", "subject.json")]
    for text in (*files, acme.cora.get("/subjects/c-1/export").text):
        assert [words in text for words in ("coffee", TEA, "Has a son.", "cheerful", "OTHER")] == [True] * 4 + [False]
    assert ("<b>" in files[0], acme.count("subject.exported")) == (False, 2)


def test_sessions_stop_with_the_last_basis_and_after_an_erasure(acme):
    acme.consent("c-1"), acme.consent("c-1", ADS)
    session = acme.bot.session(subject="c-1")
    for purpose, status in ((ADS, 200), (CALLS, 410)):
        body_of(acme.cora.delete(f"/subjects/c-1/consents/{purpose}"))
        assert acme.bot.get(session).status_code == status
    acme.bot.session(subject="c-2")  # who was never asked
    body_of(acme.cora.post("/erasures", subject="c-2"))
    acme.work()
    for ref in ("c-1", "c-2"):
        refused(acme.bot.post("/sessions", use_case="support", subject=ref), 422, "subject_needs_consent")
        acme.consent(ref)
        acme.bot.session(subject=ref)
