"""What people really ask for is found, in a scope of any size."""

import pytest

from benchmarks.texts import sentences
from memgov.store import bert, hub, reranker
from tests.conftest import skip_outside_ci
from tests.search.asking import OWN, index
from tests.world import KYC, add, body_of, case, refused

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def download(name):
    try:
        hub.model_files(name, bert.FILES, download=not hub.is_on_disk(name, bert.FILES))
    except Exception:
        skip_outside_ci(f"{name} could not be downloaded.")
    return name


def test_identifiers_and_words_of_other_scripts_find_their_own_note(acme, model, way):
    notes = {each: f"We shipped {each} on Monday." for each in ("2.1.10", "2.10.1", "billing-api", "billing-api-v2")}
    notes |= {each: f"The host {each} runs the queue." for each in ("10.0.1.2", "10.0.2.1")}
    notes |= {"बैठक": "हमारी बैठकें सोमवार को होती हैं।", "चाय": "मुझे सुबह चाय पसंद है।"}
    notes |= {"قهوة": "أحب القهوة في الصباح.", "اجتماع": "الاجتماع يوم الاثنين.", "Tomas": "Tomás leads the team."}
    notes |= {"会議": "次の会議は月曜日です。", "ประชุม": "การประชุมครั้งต่อไปคือวันจันทร์"}
    for text in notes.values():
        acme.bot.remember(OWN, text)
    index(acme, way=way)
    assert {query: acme.bot.recall(query, limit=1)[0] for query in notes} == notes


def test_a_fact_at_the_end_of_a_long_entry_is_found_in_other_words(acme, model, way):
    long = f"{' '.join(sentences(40))[:1440]}. The spare key is kept under the blue flowerpot by the shed."
    short = ["The front door sticks in winter.", "The office opens at nine.", "I keep my bike in the garage."]
    for text in (*short, *sentences(9), long):
        acme.bot.remember(OWN, text)
    index(acme, way=way)
    found = acme.bot.recall("Where can I find the extra key if I am locked out?")
    assert (found[0], found.count(long)) == (long, 1)


@pytest.mark.slow
def test_the_multilingual_model_finds_a_fact_from_a_question_in_another_language(acme, settings):
    settings.MEMGOV_EMBEDDER = download(MULTILINGUAL)
    facts = {
        "¿Cuándo se devuelve el dinero?": "Refunds are paid within five working days.",
        "कार्यालय कब खुलता है?": "The office opens at nine in the morning.",
        "Which drink does she like?": "她每天早上都喝绿茶。",
        "Where is the car parked?": "السيارة متوقفة خلف المبنى.",
    }
    for text in facts.values():
        acme.bot.remember(OWN, text)
    assert {query: acme.bot.recall(query, limit=1)[0] for query in facts} == facts


def test_recall_context_and_replay_all_rank_with_the_reranker_when_it_is_on(acme, model, settings):
    query, echo = "How many people live in Berlin?", "How many people visit Berlin, Ben often asks."
    answer = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."
    acme.seed(echo)
    refused(acme.bot.post("/recall", query="x", rerank=True), 422, "invalid")
    settings.MEMGOV_RERANKER = download(RERANKER)
    # The scores that the model's publishers give for this pair.
    scores = reranker.configured().scores(query, [answer, "Berlin is well known for its museums."])
    assert scores == pytest.approx([8.607, -4.320], abs=0.1)

    acme.publish(add(answer), cases=[case("3,520,031", question=query, top=1)])
    for asked, wanted in (
        ({}, [answer, echo]),
        ({"rerank": True}, [answer, echo]),
        ({"rerank": False}, [echo, answer]),
    ):
        text = acme.bot.context(query=query, scopes=[KYC], **asked)["text"]
        assert acme.bot.recall(query, **asked) == sorted([answer, echo], key=text.index) == wanted


@pytest.mark.parametrize(("stored", "sought"), [("Zoe", "Zoë"), ("Zoë", "zoe"), ("Zoe\u0308", "ZOÉ")])
def test_an_accent_does_not_hide_a_name_from_the_search_for_mentions(acme, stored, sought):
    acme.bot.remember(OWN, f"{stored} prefers mornings.")
    acme.bot.remember(OWN, "Zoo trips are on Fridays.")
    (found,) = body_of(acme.cora.post("/mentions", terms=[f"{sought} prefers", sought]))["items"]
    assert found["excerpt"] == f"{stored} prefers mornings."
