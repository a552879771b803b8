"""Input that would take a server seconds or years is refused, or runs in linear time. A regression here hangs."""

import json

import pytest

from memgov.core.errors import Invalid
from memgov.interchange.fleet.file import read_fleet
from memgov.store import schemas
from tests.world import KYC, NEW, add, case, refused

EXPONENTIAL, NAME = "^([A-Za-z]+ ?)*$", "Acme Trade Holdings Private Limited and all of its many subsidiaries."
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


def faults(data, schema):
    return list(schemas.faults_in(data, schemas.check_schema(schema)))


@pytest.mark.parametrize(
    ("schema", "bad", "good"),
    [
        ({"pattern": EXPONENTIAL}, NAME, "Acme Ltd"),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": EXPONENTIAL}}, [NAME], ["Acme"]),
        ({"propertyNames": {"pattern": EXPONENTIAL}}, {NAME: 1}, {"Acme": 1}),
        ({"patternProperties": {EXPONENTIAL: {}}, "additionalProperties": False}, {NAME: 1}, {"Acme": 1}),
        ({"patternProperties": {"^n": {"type": "number"}}}, {"n": "1"}, {"n": 1, "m": "1"}),
        ({"additionalProperties": {"type": "number"}, "properties": {"a": {}}}, {"b": "1"}, {"a": "1", "b": 1}),
        ({"pattern": "^caf\\u00e9$"}, "cafe", "café"),
        ({"uniqueItems": True}, [{"n": 1}, {"n": 1.0}], [1, True, "1", [1], *({"n": n} for n in range(20_000))]),
    ],
)
def test_a_schema_judges_as_before_in_linear_time(schema, bad, good):
    assert (len(faults(bad, schema)), faults(good, schema)) == (1, [])


def test_references_that_multiply_are_given_up(monkeypatch):
    monkeypatch.setattr(schemas, "MOST_STEPS", 5000)
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}
    assert "too many steps" in faults(1, {"$defs": levels, "$ref": "#/$defs/d0"})[0]


def test_each_match_of_a_propertys_name_counts_as_work(monkeypatch):
    monkeypatch.setattr(schemas, "MOST_STEPS", 5000)
    schema = {"patternProperties": {f"^k{n}x$": {} for n in range(50)}}
    assert "too many steps" in faults({f"n{n}": 1 for n in range(200)}, schema)[0]


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"$schema": [1]}, "at /\\$schema"),
        ({"pattern": "(?=a)"}, "RE2"),
        ({"patternProperties": {"a": {}}, "unevaluatedProperties": False}, "additionalProperties"),
    ],
)
def test_a_schema_that_cannot_run_so_is_refused_with_its_line(acme, schema, why):
    with pytest.raises(Invalid, match=f"line 1, .*{why}"):
        acme.configure(schema=schema)


def test_a_card_whose_patterns_are_too_large_together_is_refused(acme):
    def cases(count):
        return [case(f"\\pL{{1,100}}{number}", type="regex") for number in range(count)]

    proposal = {"scope": KYC, "source": "x", "changes": [add(NEW)]}
    assert "too large together" in json.dumps(
        refused(acme.bot.post("/cards", **proposal, cases=cases(200)), 422, "invalid")
    )
    assert acme.bot.post("/cards", **proposal, cases=cases(1)).status_code == 201


@pytest.mark.parametrize(
    "text", [ALIASES, "a: &a [*a]\n", f"a: &a {'x' * 5000}\nb: [{'*a, ' * 100}]\n"], ids=["nested", "circle", "long"]
)
def test_yaml_aliases_cannot_stand_for_more_than_a_file_could_hold(acme, text):
    with pytest.raises(Invalid, match=r"line \d+: Its aliases"):
        read_fleet(f"tenant: x\n{text}".encode())
    reply = acme.asha.upload({"tests.yaml": f"{text}tests: []\n"}, KYC)
    assert "Its aliases" in reply["refused"][0]["reason"]


def test_handoffs_put_at_once_with_no_version_all_succeed(acme, start):
    bot = acme.bot
    puts = [start(lambda n=n: bot.put("/handoffs/task", goal=f"Goal {n}.").status_code) for n in range(8)]
    assert sorted(each.result() for each in puts) == [200] * 7 + [201]
