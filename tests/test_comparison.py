"""Whether a new statement conflicts with, repeats or resembles a stored one."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.comparison import relate
from memgov.store import embedder

PAIRS = Path(__file__).parent.parent / "benchmarks" / "data"
UNRELATED = ["我对坚果过敏", "東京に住んでいます", "ग्राहक हिंदी पसंद करता है"]


def with_model(new, stored):
    model = embedder.current()
    vector = model.embed(new)
    return relate(new, stored, [float(vector @ model.embed(text)) for text in stored], model)


def without_model(new, stored):
    return relate(new, stored, None, None)


@pytest.fixture(params=[with_model, without_model])
def compare(request):
    if request.param is with_model:
        request.getfixturevalue("model")
    return request.param


def kind_of(compare, stored, new):
    [relation] = compare(new, [stored])
    return relation and relation.kind


@pytest.mark.parametrize(
    ("stored", "new", "reason"),
    [
        ("Favourite player is Ronaldo", "Current favourite player is Messi", "name different"),
        ("An LLP must provide its partnership deed.", "An LLP must provide its LLP agreement.", "different answers"),
        ("The retry limit is 3.", "The retry limit is five.", "different numbers"),
        ("The fee is 1.5%.", "The fee is 15%.", "different numbers"),
        ("Keep the store at -5 degrees.", "Keep the store at 5 degrees.", "different numbers"),
        ("The call is at 9am.", "The call is at 9pm.", "different numbers"),
        ("The fee is $5.", "The fee is €5.", "different answers"),
        ("The engine is written in C++.", "The engine is written in C#.", "name different"),
        ("The demo is on Tuesday.", "The demo is on Friday.", "dates or times"),
        ("Guests can book rooms.", "Guests can't book rooms.", "opposite"),
        ("Guests can book rooms.", "Guests cannot book rooms.", "opposite"),
        ("Tracing is on.", "Tracing is off.", "opposite"),
        ("The user likes olives.", "The user hates olives.", "opposite"),
        ("Tom works at Initech.", "Tom no longer works at Initech.", "opposite"),
        ("Visitors may wear a badge.", "Visitors must wear a badge.", "different answers"),
        ("The user prefers tea over coffee.", "The user prefers coffee over tea.", "other way round"),
        ("Use tabs, not spaces.", "Use spaces, not tabs.", "other way round"),
        ("Felipe owns the roadmap.", "Greta owns the roadmap.", "name different"),
        ("我对坚果过敏", "我对坚果不过敏", "opposite"),
        ("ग्राहक हिंदी पसंद करता है", "ग्राहक हिंदी पसंद नहीं करता है", "opposite"),
    ],
)
def test_a_changed_value_is_a_conflict_with_a_plain_reason(compare, stored, new, reason):
    [relation] = compare(new, [stored])
    assert relation.kind == "conflict"
    assert reason in relation.reason


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ("Priya lives in Pune.", "Priya moved to Berlin last spring."),
        ("Logs are kept for ninety days.", "Log retention is one year."),
        ("Prices are shown including VAT.", "Displayed prices exclude VAT."),
    ],
)
def test_the_model_finds_a_reworded_conflict(model, stored, new):
    assert kind_of(with_model, stored, new) == "conflict"


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ("Asha is CTO of Acme", "Asha administers Acme's GitHub org"),
        ("A trust must provide its trust deed.", "An LLP must provide its LLP agreement."),
        ("The London office has 40 desks.", "The Madrid office has 25 desks."),
        ("Alice prefers Vim.", "Bob prefers Vim."),
        ("Yusuf speaks Turkish.", "Yusuf also speaks German."),
        ("The shop opens at 9 on weekdays.", "The shop opens at 11 on Sundays."),
        ("Backups are encrypted.", "Backups are encrypted with a rotating key."),
    ],
)
def test_another_subject_case_or_detail_is_neither_conflict_nor_duplicate(compare, stored, new):
    assert kind_of(compare, stored, new) in ("similar", None)


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ("User prefers Vim", "  user   PREFERS vim! "),
        ("User prefers Vim", "The user likes to use Vim."),
        ("The limit is 1,000 rows.", "The limit is 1000 rows"),
        ("Reviews need two approvals.", "Reviews require 2 approvals."),
        ("Don't deploy on Fridays.", "Do not deploy on Friday."),
        ("The user's favourite colour is green.", "Green is the user's favourite colour."),
        ("Design files are in Figma.", "We keep our design files in Figma."),
        ("我对坚果过敏", "我对坚果过敏。"),
    ],
)
def test_the_same_statement_or_a_close_paraphrase_is_a_duplicate(compare, stored, new):
    assert kind_of(compare, stored, new) == "duplicate"


@pytest.mark.parametrize("new", UNRELATED)
def test_statements_in_other_scripts_are_not_related_to_each_other(compare, new):
    assert compare(new, [text for text in UNRELATED if text != new]) == [None, None]


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ("ग्राहक हिंदी पसंद करता है", "दुकान सोमवार को बंद रहती है"),
        ("Клиент любит чай", "Сервер стоит в подвале"),
        ("The cat is called Miso.", "Invoices are issued in euros."),
    ],
)
def test_sharing_a_script_does_not_relate_two_statements(compare, stored, new):
    assert kind_of(compare, stored, new) is None


def test_strength_puts_duplicates_before_conflicts_before_similar_statements(compare):
    stored = ["The Pro plan costs $35.", "The Pro plan costs $29.", "The Basic plan costs $9."]
    duplicate, conflict, similar = compare("the pro plan costs $35", stored)
    assert (duplicate.kind, conflict.kind, similar.kind) == ("duplicate", "conflict", "similar")
    assert 1 >= duplicate.strength > conflict.strength > similar.strength > 0


@pytest.mark.parametrize("ending", ["The limit is 7.", "The limit is not 5."])
def test_a_change_at_the_end_of_a_long_text_is_a_conflict(compare, ending):
    opening = "Check 5 or 7 of the forms, and do not skip the signatures. " * 130
    assert kind_of(compare, f"{opening}The limit is 5.", opening + ending) == "conflict"


@given(st.text(), st.text())
def test_any_two_texts_get_one_answer(stored, new):
    [relation] = without_model(new, [stored])
    assert relation is None or 0 <= relation.strength <= 1


@pytest.mark.parametrize(("label", "least", "most"), [("conflict", 0.85, 1), ("compatible", 0, 0.25)])
def test_most_conflicts_and_few_compatible_pairs_are_called_conflicts(model, label, least, most):
    pairs = map(json.loads, (PAIRS / "conflicts-development.jsonl").read_text().splitlines())
    kinds = [kind_of(with_model, pair["stored"], pair["new"]) for pair in pairs if pair["label"] == label]
    assert least <= kinds.count("conflict") / len(kinds) <= most
