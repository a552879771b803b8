import pytest
from django.utils import timezone

from memgov.store import embedder
from tests.world import KYC, NEW, OLD, Caller, body_of, refused, replace


def test_it_matches_meaning_without_a_shared_word(acme, model):
    for text in ("The invoice printer is on floor two.", "Peanuts make me ill.", "My bicycle is green."):
        acme.ben.remember("user/ben", text)
    reply = body_of(acme.ben.post("/recall", query="food allergies", limit=1))
    assert [hit["text"] for hit in reply["results"]] == ["Peanuts make me ill."]
    assert (reply["search"], reply["omitted"]) == ("hybrid", [{"reason": "over_limit", "count": 2}])


def test_the_score_is_cosine_plus_a_fifth_of_the_best_keyword_score_plus_standing(acme, model):
    acme.ben.remember("user/ben", "Order ZX81 ships on Friday.")
    acme.ben.remember("user/ben", "Parcels go out weekly.")
    query, embed = "ZX81", embedder.current().embed
    best, other = body_of(acme.ben.post("/recall", query=query))["results"]
    assert best["score"] == pytest.approx(embed(query) @ embed(best["text"]) + 0.2 + 0.008, abs=1e-4)
    assert other["score"] == pytest.approx(embed(query) @ embed(other["text"]) + 0.008, abs=1e-4)
    assert acme.ben.recall(query, min_score=best["score"]) == [best["text"]]


@pytest.mark.parametrize(("name", "says"), [("off", "is off"), ("/no/such/model", "could not be loaded")])
def test_without_the_model_keyword_search_serves_and_says_so(acme, settings, name, says):
    settings.MEMGOV_EMBEDDER = name
    acme.ben.remember("user/ben", "She was running late.")
    acme.ben.remember("user/ben", "My bicycle is green.")
    reply = body_of(acme.ben.post("/recall", query="who runs?"))
    assert [hit["text"] for hit in reply["results"]] == ["She was running late."]
    assert reply["search"] == "keyword"
    assert says in reply["notice"]


def test_entries_written_while_the_model_was_off_are_found_by_meaning_later(acme, settings, model):
    name, settings.MEMGOV_EMBEDDER = settings.MEMGOV_EMBEDDER, "off"
    acme.ben.remember("user/ben", "My bicycle is green.")
    acme.ben.remember("user/ben", "Peanuts make me ill.")
    assert acme.ben.recall("food allergies") == []
    settings.MEMGOV_EMBEDDER = name
    assert acme.ben.recall("food allergies")[0] == "Peanuts make me ill."


def test_any_script_is_searchable(acme):
    texts = {
        "坚果": "我对坚果过敏",
        "東京": "東京に住んでいます",
        "हिंदी": "ग्राहक हिंदी पसंद करता है",
        "กาแฟ": "ฉันชอบดื่มกาแฟ",
    }
    for text in (*texts.values(), "Plain English."):
        acme.ben.remember("user/ben", text)
    assert {query: acme.ben.recall(query)[0] for query in texts} == texts


def test_it_reads_every_scope_of_the_caller_or_just_those_named(acme):
    acme.seed()
    acme.bot.remember("agent/bot", "LLP means limited liability partnership.")
    acme.ben.remember("user/ben", "I handle LLP files.")
    assert len(acme.bot.recall()) == 2
    assert len(acme.bot.acting_for("ben").recall()) == 3
    assert acme.bot.recall(scopes=[KYC, KYC]) == [OLD]
    refused(acme.bot.post("/recall", query="LLP", scopes=[KYC, "user/ben"]), 403, "scope_forbidden")


def test_filters_compare_numbers_as_numbers_and_refuse_unknown_operators(acme):
    for n in (2, 9, 10, 11, "12", True):
        acme.ben.remember("user/ben", f"score {n}", data={"n": n}, kind="fact" if n != 11 else "reminder")
    assert sorted(acme.ben.recall("score", filter={"n": {"$gte": 10}})) == ["score 10", "score 11"]
    assert acme.ben.recall("score", filter={"n": 1}) == []
    assert acme.ben.recall("score", filter={"n": {"$gt": 2, "$ne": 9}}, kinds=["fact"], limit=1) == ["score 10"]
    assert (
        "$bogus"
        in refused(acme.ben.post("/recall", query="score", filter={"n": {"$bogus": 1}}), 422, "invalid")["detail"]
    )


def test_identifiers_accents_and_inflected_words_are_found(acme, model):
    notes = {name: f"The notes on {name} are in the wiki." for name in ("2.1.10", "2.10.1", "10.0.1.2", "10.0.2.1")}
    notes |= {name: f"The service {name} is run by the payments team." for name in ("billing-api", "billing-api-v2")}
    notes |= {"बैठक": "सोमवार को दो बैठकें हैं", "छुट्टी": "कल छुट्टी है", "قهوة": "يحب القهوة في الصباح", "شاي": "لا يشرب الشاي"}
    notes |= {"Zoë": "Zoe prefers mornings.", "Tomas": "Tomás prefers evenings."}
    for text in notes.values():
        acme.ben.remember("user/ben", text)
    assert {query: acme.ben.recall(query, limit=1)[0] for query in notes} == notes


def test_as_of_hides_earlier_versions_of_an_entry_that_is_now_hidden(acme):
    private = acme.bot.remember("agent/bot", "The LLP's owner is unwell.")
    then = timezone.now().isoformat()
    body_of(acme.bot.patch(f"/entries/{private['id']}", version=1, main_only=True))
    assert (acme.bot.recall(as_of=then), acme.caller("bot", "subagent").recall(as_of=then)) == ([private["text"]], [])


def test_as_of_serves_what_was_live_then(acme):
    start = timezone.now().isoformat()
    entry = acme.seed()
    between = timezone.now().isoformat()
    acme.publish(replace(entry, NEW))
    assert [acme.bot.recall(as_of=time) for time in (start, between, None)] == [[], [OLD], [NEW]]


def test_every_read_leaves_a_manifest_of_the_versions_served(acme):
    entry = acme.seed()
    path = f"/entries/{entry['id']}"
    replies = [
        acme.bot.post("/recall", query="LLP"),
        *map(acme.bot.get, (f"/entries?scope={KYC}", path, f"{path}/versions")),
    ]
    acme.publish(replace(entry, NEW))
    for reply in replies:
        manifest = body_of(acme.bot.get(f"/manifests/{body_of(reply)['manifest']}"))
        assert (manifest["items"], manifest["reader"]) == ([{"id": entry["id"], "version": 1}], "bot")


def test_an_approver_sees_only_their_scopes_part_of_a_manifest(acme):
    entry = acme.seed()
    acme.ben.remember("user/ben", "I handle LLP files.")
    path = f"/manifests/{body_of(acme.bot.acting_for('ben').post('/recall', query='LLP'))['manifest']}"
    assert len(body_of(acme.bot.acting_for("ben").get(path))["items"]) == 2
    assert body_of(acme.abe.get(path))["items"] == [{"id": entry["id"], "version": 1}]
    refused(acme.bot.acting_for("asha").get(path), 404, "not_found")


def test_authority_and_then_recency_break_near_ties_and_nothing_more(acme, clock):
    def scopes(query):
        return [hit["scope"] for hit in body_of(acme.bot.post("/recall", query=query))["results"]]

    acme.seed("Refunds take five days.", "shared/policy"), acme.seed("Refunds take five days.")
    old = acme.bot.remember("agent/bot", "Refunds take five days.")
    clock(days=60)
    new = acme.bot.remember("agent/bot", "Refunds take five days.")
    hits = body_of(acme.bot.post("/recall", query="five days", scopes=["agent/bot"]))["results"]
    assert [hit["id"] for hit in hits] == [new["id"], old["id"]]
    assert hits[0]["score"] > hits[1]["score"]
    for text in ("Invoices are in rupees, and are sent on the first of each month.", "Parking is free."):
        acme.seed(text)  # a scope's size must not tip the tie
    assert scopes("refunds")[:4] == ["shared/policy", "workflow/kyc", "agent/bot", "agent/bot"]
    acme.bot.remember("agent/bot", "The zebra is called Bob.")
    assert scopes("zebra")[0] == "agent/bot"


def test_tags_and_a_time_range_are_applied_before_the_cut(acme, clock):
    early = acme.bot.remember("agent/bot", "An early note.", tags=["a", "b"])
    clock(days=2)
    late = acme.bot.remember("agent/bot", "A late note.", tags=["a"])
    acme.bot.remember("agent/bot", "A note from long ago.", kind="episode", day="2020-05-01")
    assert acme.bot.recall("late note", tags=["b", "a"], limit=1) == [early["text"]]
    assert acme.bot.recall("note", since=late["updated_at"]) == [late["text"]]
    assert acme.bot.recall("note", until="2021-01-01T00:00:00+05:30") == ["A note from long ago."]


def test_a_text_is_embedded_ahead_only_for_a_token_that_was_accepted_and_the_result_is_the_same(
    acme, model, monkeypatch
):
    acme.seed()
    begun, ahead, caller = [], embedder.ahead, acme.caller("bot")
    monkeypatch.setattr(embedder, "ahead", lambda text: begun.append(text) or ahead(text))
    for _ in range(2):
        refused(Caller(caller.token + "x").post("/recall", query="stranger"), 401, "no_valid_token")
    first, second = (body_of(caller.post("/recall", query="deed"))["results"] for _ in range(2))
    assert (begun, second) == (["deed"], first)
