import json
import re
import secrets
from uuid import uuid4

import pytest
from django.template.loader import render_to_string
from django.utils import timezone

from audit.verify import verify
from corrections.actions import write
from corrections.tasks import cards as tasks
from memgov.notify.inbox import send_notice
from memgov.privacy import sweep
from memgov.privacy.actions import restore
from memgov.privacy.places import PLACES
from memgov.store.models import Subject, Vector
from memgov.store.vectors import digest_in
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Tenant
from tests.log.bundles import export
from tests.privacy.markers import OWN, pages_of, plant, plant_untagged
from tests.tables import tables_with
from tests.world import CALLS, NEW, SIGNED, add, body_of, refused


def fresh():
    return "mark" + "".join(secrets.choice("bcdfghjklm") for _ in range(8))


def erase(world, **request):
    erasure = body_of(world.cora.post("/erasures", **request))
    world.work()
    return body_of(world.cora.get(f"/erasures/{erasure['id']}"))


def test_a_marker_in_every_place_is_gone_and_a_second_subject_is_untouched(acme, peer, model, owner_sql, tmp_path):
    gone, kept, ref = fresh(), fresh(), fresh()
    about, card, own = plant(acme, peer, ref, gone)
    other, *_ = plant(acme, peer, "c-2", kept)
    bystander, then = plant_untagged(acme, gone), timezone.now().isoformat()
    searched = {place.model._meta.db_table for place in PLACES if place.searched}
    assert set(tables_with(gone, owner_sql)) == searched - {"notify_notice"} | {"api_keptreply"}
    served, theirs = acme.bot.recall(kept, **other), tables_with(kept, owner_sql)
    with acme.inside():
        vectors = set(Vector.objects.values_list("digest", flat=True))

    mentions = [each["id"] for each in body_of(acme.cora.post("/mentions", terms=[gone]))["items"]]
    before = tables_with(gone, owner_sql)
    counted = body_of(acme.cora.post("/erasures", subject=ref, include=mentions, dry_run=True))
    assert (counted["state"], tables_with(gone, owner_sql)) == ("dry_run", before)

    erasure = body_of(acme.cora.post("/erasures", subject=ref, include=mentions))
    assert (erasure["state"], erasure["counts"]) == ("unreadable", counted["counts"])
    assert tables_with(gone, owner_sql) == {}  # and no worker has run
    assert gone not in " ".join(acme.bot.recall(gone, **about) + acme.bot.recall(gone, as_of=then, **about)).lower()
    acme.work()

    done = body_of(acme.cora.get(f"/erasures/{erasure['id']}"))
    assert (done["state"], [each["agent"] for each in done["readers"]]) == ("destroyed", ["bot"])
    expected = {"entries": 10, "episodes": 2, "edges": 1, "cards": 4, "comments": 2, "golden": 1, "sessions": 2}
    assert {name: done["counts"][name] for name in expected} == expected
    assert tables_with(gone, owner_sql) == tables_with(ref, owner_sql) == {}
    assert (tables_with(kept, owner_sql), acme.bot.recall(kept, **other)[0]) == (theirs, served[0])
    with acme.inside():
        left = set(Vector.objects.values_list("digest", flat=True))
    erased = {digest_in(acme.scope(OWN).id, f"{gone} {words} version.") for words in ("was the old", "is the new")}
    assert (erased <= vectors, erased & left) == (True, set())

    assert body_of(acme.cora.post("/mentions", terms=[gone]))["items"] == []
    assert gone not in json.dumps(acme.omar.download(layout="json")).lower()
    refused(acme.omar.get(f"/entries/{own['id']}/versions?subject={ref}&purpose={CALLS}"), 404, "not_found")
    edit = {"version": 1, "text": f"{gone} is the new version."}
    refused(acme.bot.send("PATCH", f"/entries/{own['id']}", edit, Idempotency_Key=gone), 409, "erased")
    assert (acme.asha.card(card)["receipt"]["id"], acme.asha.card(card)["erased"]) == (card["receipt"]["id"], True)
    assert ">erased<" in acme.browser("audrey").get(f"/admin/receipts/{card['receipt']['id']}/").text
    assert acme.asha.card(bystander)["state"] == "open"
    assert acme.notices("wanda", "golden") == [
        f"An erasure took 1 golden case of {SIGNED}. See what is no longer covered."
    ]
    assert verify(export(Tenant.objects.get(id=acme.id), tmp_path / "log")).seq > 50


@pytest.mark.slow
@pytest.mark.parametrize("how", ["erased", "withdrawn"])
def test_no_page_fails_or_shows_what_is_erased_or_withdrawn(acme, peer, how):
    marker = fresh()
    plant(acme, peer, "c-1", marker)
    plant(acme, peer, "c-2", fresh())
    assert sum(marker in each for each in pages_of(acme.browser("wanda")).values()) > 5
    if how == "erased":
        erase(acme, subject="c-1")
    else:
        body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))
    for handle in ("wanda", "omar", "audrey"):
        pages = pages_of(acme.browser(handle))
        if how == "withdrawn":  # a session's use case needs no basis, and nor does a general rule that came of it
            pages = {path: page for path, page in pages.items() if "/sessions/" not in path and "Greet" not in page}
        assert [path for path, page in pages.items() if marker in page] == []


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"subject": ""},
        {"subject": None},
        {"principal": ""},
        {"entity": " "},
        {"subject": "*"},
        {"subject": "c-1", "principal": "ben"},
        {"include": ["scopes:x"]},
        {"principal": "bot"},
    ],
)
def test_a_request_that_does_not_name_one_thing_is_refused(acme, body):
    about = acme.consent("c-1")
    acme.bot.remember(OWN, "Likes tea.", **about)
    refused(acme.cora.post("/erasures", **body), 422, "invalid")
    refused(acme.cora.post("/erasures", subject="C-1"), 404, "not_found")
    assert acme.bot.recall("tea", **about) == ["Likes tea."]


def test_an_erased_subject_is_recognised_and_starts_again_only_through_compliance(acme):
    acme.fleet["agents"][0]["capabilities"] = ["record_consent"]
    acme.apply()
    about, again = acme.consent("c-1"), {"purpose": CALLS, "basis": "consent", "evidence": "Again."}
    acme.bot.remember(OWN, "Likes tea.", **about)
    body_of(acme.cora.post("/erasures", subject="c-1"))
    refused(acme.cora.post("/subjects/c-1/consents", **again), 409, "being_erased")
    acme.work()
    assert erase(acme, subject="c-1")["counts"]["entries"] == 0
    refused(acme.bot.post("/entries", scope=OWN, text="Likes tea.", **about), 422, "subject_needs_consent")
    refused(acme.bot.post("/subjects/c-1/consents", **again), 403, "basis_withdrawn")
    acme.bot.remember(OWN, "Likes coffee.", **acme.consent("c-1"))
    assert acme.bot.recall("likes", **about) == ["Likes coffee."]
    assert erase(acme, subject="c-1")["counts"]["entries"] == 1


def test_erasing_a_principal_takes_their_memory_name_and_email_and_a_fleet_file_does_not_bring_them_back(
    acme, owner_sql
):
    marker = fresh()
    acme.fleet["people"][3] |= {"name": f"Ben {marker}", "email": f"{marker}@example.com"}
    acme.apply()
    for_ben = acme.bot.acting_for("ben")
    episode = acme.ben.remember("user/ben", f"{marker} went out.", kind="episode")
    body_of(for_ben.post(f"/journal/{episode['id']}/promote", scope=OWN), 201)
    for_ben.propose(add(f"{marker} likes tea."), scope="user/ben")
    body_of(for_ben.put(f"{for_ben.session()}/state/k", value=f"{marker} is waiting"))
    body_of(acme.ben.post(f"/entries/{acme.seed()['id']}/flag", reason="Wrong."))
    acme.asha.remember("user/asha", "Likes coffee.")

    body_of(acme.cora.post("/erasures", principal="ben"))
    acme.ben.remember("user/ben", "Starts afresh.")
    acme.work()
    assert "ben has been erased" in " ".join(acme.apply().warnings)
    assert tables_with(marker, owner_sql) == {}
    assert [[each["text"] for each in getattr(acme, who).entries(f"user/{who}")] for who in ("ben", "asha")] == [
        ["Starts afresh."],
        ["Likes coffee."],
    ]


def test_erasing_an_entity_takes_each_fact_that_has_named_it_and_keeps_the_rest_of_a_card_reversible(acme, owner_sql):
    name = fresh()
    fact = {"triple": {"subject": "company:Acme", "relation": "cto", "object": f"person:{name}"}}
    card = acme.publish(add(f"{name} is the CTO.", **fact), add(NEW), source=f"{name} said so")
    moved = body_of(
        acme.bot.post("/graph/facts", subject=f"person:{name.upper()}", relation="city", object="Pune"), 201
    )["entry"]
    other = {"subject": "person:Ravi", "relation": "city", "object": "Pune"}
    body_of(acme.bot.patch(f"/entries/{moved['id']}", version=1, text="Ravi lives in Pune.", triple=other))
    assert acme.bot.recall()
    assert erase(acme, entity=f"Person: {name}")["counts"]["edges"] == 2
    assert tables_with(name, owner_sql) == {}
    assert [(hit["text"], hit["source"]) for hit in body_of(acme.bot.post("/recall", query="LLP"))["results"]] == [
        (NEW, None)
    ]
    refused(acme.asha.post(f"/cards/{card['id']}/comments", text="Hello."), 409, "erased")
    body_of(acme.rolf.press("rollback", card))
    refused(acme.asha.press("reopen", card), 409, "erased")
    assert acme.bot.entries() == []


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("priya  sharma", "Ask PRIYA\nSharma."),
        ("José", "Jose\u0301 rang."),
        ("O'Neil", "O’Neil rang."),
        ("ÉMILE", "émile rang."),
        ("ΝΊΚΟΣ", "Νίκος rang."),
        ("ipek YILMAZ", "İpek\u202fYılmaz rang."),
        ("李明", "请问李明。"),
        ('a.b (c) "d" 5%_\\', 'See a.b (c) "d" 5%_\\ now.'),
    ],
)
def test_a_mention_is_found_as_people_write_it_in_text_and_in_json(acme, term, text):
    entry, card = acme.bot.remember(OWN, text), acme.bot.propose(add(text))
    acme.bot.remember(OWN, "See aXb c d 5.")
    found = body_of(acme.cora.post("/mentions", terms=[term]))["items"]
    assert [each["id"] for each in found] == [f"entries:{entry['id']}", f"cards:{card['id']}"]
    assert found[0]["excerpt"] == " ".join(text.split())


def test_search_terms_are_not_stored(acme, owner_sql):
    term = fresh()
    body_of(acme.cora.send("POST", "/mentions", {"terms": [term]}, Idempotency_Key="k"))
    assert term in acme.browser("cora").post("/admin/erasures/new/", {"of": "mentions", "terms": term}).text
    assert (tables_with(term, owner_sql), acme.count("erasure.searched")) == ({}, 2)


def test_a_legal_hold_blocks_whatever_would_take_a_part_of_it_and_says_why(acme):
    one, two = acme.consent("c-1"), acme.consent("c-2")
    acme.bot.propose(add("Married to c-2.", **one), add("Married to c-1.", **two))
    entry = acme.ben.remember("user/ben", "Likes tea.", **one)
    hold = body_of(acme.cora.post("/holds", subject="c-1", reason="Case 12/2026."), 201)
    for request in (
        {"subject": "c-1"},
        {"subject": "c-2"},
        {"principal": "ben"},
        {"include": [f"entries:{entry['id']}"]},
    ):
        assert "Case 12/2026." in body_of(acme.cora.post("/erasures", dry_run=True, **request))["blocked_by"]
        assert "Case 12/2026." in refused(acme.cora.post("/erasures", **request), 409, "legal_hold")["detail"]
    assert "Case 12" not in refused(acme.ben.post("/erasures", entry=entry["id"]), 409, "legal_hold")["detail"]
    assert erase(acme, principal="asha")["state"] == "destroyed"
    body_of(acme.cora.delete(f"/holds/{hold['id']}"))
    assert erase(acme, subject="c-1")["counts"]["entries"] == 1


def test_forget_takes_one_entry_with_its_history_and_only_for_its_keeper(acme, owner_sql):
    marker, page = fresh(), acme.browser("ben")
    card = acme.bot.acting_for("ben").propose(add(f"{marker} is my dog."), scope="user/ben")
    body_of(acme.ben.approve(card))
    acme.work()
    (entry,), other = acme.ben.entries("user/ben"), acme.ben.remember("user/ben", "Likes tea.")
    body_of(acme.ben.patch(f"/entries/{entry['id']}", version=1, text="I have a cat."))
    refused(acme.scribe.acting_for("ben").post("/erasures", entry=entry["id"]), 403, "not_owner")
    refused(acme.asha.post("/erasures", entry=acme.seed()["id"]), 403, "not_owner")
    assert "Forgotten" in page.post(f"/admin/entries/{entry['id']}/forget/", follow=True).text
    assert (tables_with(marker, owner_sql), acme.ben.entries("user/ben")) == ({}, [other])


def test_an_erasure_during_a_deciding_replay_is_not_undone_by_its_answers_or_its_publication(acme, peer, owner_sql):
    marker, about, cora = fresh(), acme.consent("c-1"), acme.cora
    acme.configure(replay={"runner": "http", "url": peer.url, "concurrency": 1})

    def erase_and_answer(call):
        if call["phase"] == "after":
            body_of(cora.post("/erasures", subject="c-1"))
        return {"answer": call["context"]}

    peer.reply = erase_and_answer
    card = acme.decide(acme.bot.propose(add(f"{marker} banks in Pune.", **about)))
    assert (card["state"], card["receipt"], tables_with(marker, owner_sql)) == ("withdrawn", None, {})
    assert marker in peer.bodies[-1]["context"]


def test_an_erasure_that_waits_for_a_publication_takes_what_it_published(acme, race, owner_sql):
    marker, about, cora = fresh(), acme.consent("c-1"), acme.cora
    card = acme.bot.propose(add(f"{marker} banks in Pune.", **about))
    body_of(acme.asha.approve(card))
    _, erasure = race(tasks, "apply_card", acme.work, lambda: cora.post("/erasures", subject="c-1"))
    assert (body_of(erasure)["counts"]["entries"], tables_with(marker, owner_sql)) == (1, {})


def test_a_write_that_was_under_way_is_never_served_and_the_sweep_waits_for_it(acme, race, owner_sql, monkeypatch):
    marker, about, bot, cora = fresh(), acme.consent("c-1"), acme.bot, acme.cora
    monkeypatch.setattr(sweep, "PATIENCE", 0.2)

    def erase_meanwhile():
        erasure = body_of(cora.post("/erasures", subject="c-1"))
        with pytest.raises(sweep.StillBusy):
            sweep.sweep(acme.id, erasure["id"])
        return erasure

    _, erasure = race(write, "write_versions", lambda: bot.remember(OWN, marker, **about), erase_meanwhile)
    assert tables_with(marker, owner_sql)
    assert bot.recall(marker, **about) == []
    acme.work()
    done = body_of(cora.get(f"/erasures/{erasure['id']}"))
    assert (done["state"], done["counts"]["entries"], tables_with(marker, owner_sql)) == ("destroyed", 1, {})


def test_a_job_that_dies_part_way_is_not_destroyed_and_goes_on_from_there(acme, model, monkeypatch):
    acme.bot.remember(OWN, "Likes tea.", **acme.consent("c-1"))
    erasure = body_of(acme.cora.post("/erasures", subject="c-1"))
    with monkeypatch.context() as patched:
        patched.setattr(sweep, "_finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sweep.sweep(acme.id, erasure["id"])
    assert body_of(acme.cora.get(f"/erasures/{erasure['id']}"))["state"] == "unreadable"
    acme.tick()
    done = body_of(acme.cora.get(f"/erasures/{erasure['id']}"))
    assert (done["state"], done["counts"]["vectors"], acme.count("erasure.destroyed")) == ("destroyed", 1, 1)


def test_a_general_entry_that_came_of_their_session_is_put_to_the_officer(acme, owner_sql):
    marker, page = fresh(), acme.browser("cora")
    session = acme.bot.session(subject="c-1").split("/")[-1]
    card = acme.publish(add(f"{marker} banks in Pune."), session=session)
    mention = f"entries:{card['receipt']['versions'][0]['entry']}"
    assert mention in page.post("/admin/erasures/new/", {"of": "subject", "name": "c-1"}).text
    done = erase(acme, subject="c-1")
    assert [(each["id"], each["excerpt"]) for each in done["left"]] == [(mention, f"{marker} banks in Pune.")]
    assert body_of(acme.audrey.get(f"/erasures/{done['id']}"))["left"] == []
    assert "1 general entry" in page.get(f"/admin/erasures/{done['id']}/").text
    assert (erase(acme, subject="c-1", include=[mention])["left"], tables_with(marker, owner_sql)) == ([], {})


def test_a_mention_that_does_not_exist_is_refused(acme):
    entry = acme.seed()
    refused(acme.cora.post("/erasures", include=[f"entries:{entry['id']}", f"cards:{entry['id']}"]), 404, "not_found")
    assert len(acme.bot.entries()) == 1


def test_erasing_a_person_leaves_notices_about_a_longer_name(acme):
    acme.fleet["people"][3]["name"] = "Ben"
    acme.apply()
    people = [acme.principal("asha")]
    with acme.inside():
        for name in ("Ben", "Benedikt"):
            send_notice(people, f"{name} commented.", topic=name, path="/admin/")
    erase(acme, principal="ben")
    assert acme.notices("asha", "commented") == ["Benedikt commented."]


def test_a_restore_that_erases_again_ends_the_sessions_that_no_search_could_have_seen(acme):
    acme.consent("c-1")
    untagged, another = acme.bot.session(), acme.bot.session(subject="c-2")
    with acme.inside():
        line = {"id": uuid4(), "at": timezone.now().isoformat(), "of": "subject", "found": {}, "principal": None}
        restore._erase_again([line | {"subject": Subject.objects.get(ref="c-1").id}], actor=Actor.process())
    assert [acme.bot.get(each).status_code for each in (untagged, another)] == [410, 200]


def count_first(browser, **typed):
    """Returns the page, and the value of its Erase button."""
    shown = browser.post("/admin/erasures/new/", {"of": "subject", "name": "c-1", **typed}).text
    return shown, "".join(re.findall(r'name="erase" value="(\w+)"', shown))


def test_a_name_typed_after_the_count_stops_the_erasure_and_shows_its_mentions(acme):
    cora = acme.browser("cora")
    acme.consent("c-1")
    acme.ben.remember("user/ben", "Jo Bloggs likes tea.")
    _, counted = count_first(cora)
    shown, counted = count_first(cora, terms="Jo Bloggs", erase=counted)
    assert [each for each in ("Nothing was erased", "likes tea", "1 mention above is not") if each not in shown] == []
    acme.ben.remember("user/ben", "Jo Bloggs has moved.")
    shown, counted = count_first(cora, terms="Jo Bloggs", erase=counted)
    assert ("has moved" in shown, acme.count("erasure.started")) == (True, 0)
    count_first(cora, terms="Jo Bloggs", erase=counted)
    assert acme.count("erasure.started") == 1


def test_the_count_finds_the_subjects_own_reference_in_other_text(acme):
    acme.bot.remember(OWN, "c-1 likes tea.", **acme.consent("c-1"))
    other = acme.ben.remember("user/ben", "Ring C-1.")
    acme.ben.remember("user/ben", "Ring c-10, abc-1 and c-1.2.")
    found = body_of(acme.cora.post("/erasures", subject="c-1", dry_run=True))["mentions"]["items"]
    assert [each["id"] for each in found] == [f"entries:{other['id']}"]
    assert "Ring C-1." in count_first(acme.browser("cora"))[0]


def test_a_mention_that_touches_a_legal_hold_is_marked_and_not_ticked_with_the_rest(acme):
    acme.consent("c-1")
    held = acme.bot.remember(OWN, "Is the sister of Jo Bloggs.", **acme.consent("c-2"))
    naming, free = (acme.ben.remember("user/ben", f"Jo Bloggs {each}.") for each in ("sued c-2", "likes tea"))
    body_of(acme.cora.post("/holds", subject="c-2", reason="A case."), 201)
    found = body_of(acme.cora.post("/mentions", terms=["Jo Bloggs"]))["items"]
    assert {each["id"].partition(":")[2]: each["hold"] for each in found} == {
        held["id"]: "The legal hold on the subject c-2 covers it, so it cannot be erased.",
        naming["id"]: "It names the subject c-2, who is under a legal hold.",
        free["id"]: None,
    }
    shown, counted = count_first(acme.browser("cora"), terms="Jo Bloggs", all=1)
    assert (re.findall(r'value="entries:([^"]+)" checked', shown), bool(counted)) == ([free["id"]], True)
    assert "covers it" in shown


def test_a_flags_reason_is_exported_and_held_with_its_subject(acme):
    entry = acme.bot.remember(OWN, "Likes tea.", **acme.consent("c-1"))
    body_of(acme.omar.post(f"/entries/{entry['id']}/flag", reason="She said coffee."))
    document = body_of(acme.cora.get("/subjects/c-1/export"))
    assert [each["reason"] for each in document["flags"]] == ["She said coffee."]
    assert "She said coffee." in render_to_string("console/report/subject.html", document)
    body_of(acme.cora.post("/holds", subject="c-1", reason="A case."), 201)
    (mention,) = body_of(acme.cora.post("/mentions", terms=["coffee"]))["items"]
    refused(acme.cora.post("/erasures", include=[mention["id"]]), 409, "legal_hold")


def test_a_mention_in_a_card_is_shown_as_its_sentence(acme):
    acme.bot.propose(add("Jo Bloggs signs for the shop."))
    found = acme.browser("cora").post("/admin/erasures/new/", {"of": "mentions", "terms": "Jo Bloggs"})
    assert {each.excerpt for each in found.context["mentions"]} == {"Jo Bloggs signs for the shop."}
