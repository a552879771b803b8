import pytest

from corrections.replay.assertions import TYPES, Assertion, holds

ANSWER = "An LLP needs its agreement.\nFee: 500"
TABLE = [
    ("contains", "LLP needs", "llp needs"),
    ("icontains", "llp NEEDS", "deed"),
    ("equals", ANSWER, ANSWER[:-1]),
    ("starts-with", "An LLP", "an llp"),
    ("regex", r"Fee: \d{3}$", r"^Fee"),
    ("contains-any", ["deed", "LLP"], ["deed", "llp"]),
    ("contains-all", ["Fee", "LLP"], ["Fee", "llp"]),
    ("icontains-any", "deed, llp", "deed, stamp"),
    ("icontains-all", ["fee", "llp"], ["fee", "deed"]),
]


def test_the_table_has_every_type():
    assert {row[0] for row in TABLE} == set(TYPES)


@pytest.mark.parametrize(("type", "met", "unmet"), TABLE, ids=[row[0] for row in TABLE])
def test_an_assertion_and_its_negation(type, met, unmet):
    results = [
        holds(Assertion(type=prefix + type, value=value).model_dump(), ANSWER)
        for prefix in ("", "not-")
        for value in (met, unmet)
    ]
    assert results == [True, False, False, True]


def test_a_regex_that_would_backtrack_for_ever_finishes():
    assert not holds({"type": "regex", "value": "(a+)+$"}, "a" * 40_000 + "!")
