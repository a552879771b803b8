import pytest

from memgov.core.errors import Invalid
from tests.console.forms import text_of
from tests.world import KYC, add, body_of, refused


def triple(sentence):
    return dict(zip(("subject", "relation", "object"), sentence.split("|"), strict=True))


def state(caller, sentence, status=201, **more):
    return body_of(caller.post("/graph/facts", **triple(sentence), **more), status)


def walk(caller, query):
    found = body_of(caller.get(f"/graph?{query}"))
    return [(each["entity"], each["depth"]) for each in found["entities"]], found["truncated"]


@pytest.mark.parametrize(
    ("sentence", "field"),
    [
        ("company:A|owns|person:B", "relation"),
        ("person:A|cto|person:B", "subject"),
        ("company:A|cto|person: ", "object"),
    ],
)
def test_a_fact_must_fit_the_ontology(acme, sentence, field):
    assert state(acme.bot, sentence, 422)["errors"][0]["field"] == f"triple.{field}"


def test_an_ontology_must_name_its_types(acme):
    acme.fleet["ontology"]["entities"].remove("person")
    with pytest.raises(Invalid, match="names the type person"):
        acme.apply()


def test_a_second_value_for_a_single_valued_relation_is_a_conflict(acme):
    first = state(acme.bot, "company:Acme|cto|person:Mira")["entry"]
    assert state(acme.bot, "Company: ACME|cto|person:mira", 200)["entry"]["id"] == first["id"]
    assert state(acme.bot, "company:acme|cto|person:Bo", 409)["entry"] == first["id"]
    refused(
        acme.bot.patch(f"/entries/{first['id']}", version=1, triple=triple("company:Acme|cto|person:Bo")),
        422,
        "invalid",
    )
    for name in ("Mira", "Bo"):
        state(acme.bot, f"company:Acme|employs|person:{name}")

    old = acme.seed("Mira leads technology.", triple=triple("company:Acme|cto|person:Mira"))
    acme.seed("Acme employs Mira.", triple=triple("company:Acme|employs|person:Mira"))
    assert acme.bot.propose(add("Acme employs Bo.", triple=triple("company:Acme|employs|person:Bo")))["related"] == []
    card = acme.bot.propose(add("Something else entirely.", triple=triple("company:Acme|cto|person:Bo")))
    assert [(each["entry"], each["relation"]) for each in card["related"]] == [(old["id"], "conflict")]
    refused(acme.asha.press("approve", card), 409, "conflict_unresolved")
    acme.browser("asha").post(f"/admin/cards/{card['id']}/supersede/", {"revision": 1, "entry": old["id"]})
    acme.decide(acme.asha.card(card))
    assert acme.bot.entry(old)["triple"]["object"] == "person:Bo"
    both = [add(name, triple=triple(f"company:B|cto|person:{name}")) for name in ("X", "Y")]
    refused(acme.bot.post("/cards", scope=KYC, changes=both), 422, "invalid")


def test_a_walk_is_ordered_bounded_and_goes_through_nothing_that_the_reader_cannot_see(acme):
    for sentence in (
        "person:C|knows|person:A",
        "person:A|knows|person:Z",
        "person:A|knows|person:B",
        "person:A|city|Pune",
    ):
        state(acme.bot, sentence)
    state(acme.ben, "person:B|knows|person:Secret")
    state(acme.bot, "person:Secret|knows|person:Far")
    near = [("person:A", 0), ("person:B", 1), ("person:Z", 1), ("person:C", 1)]
    assert walk(acme.bot, "entity=person:a&depth=4") == (near, False)
    assert walk(acme.bot.acting_for("ben"), "entity=person:a&depth=2") == ([*near, ("person:Secret", 2)], False)
    assert walk(acme.bot, "entity=person:a&direction=in") == ([near[0], near[3]], False)
    assert walk(acme.bot, "entity=person:a&relation=knows&limit=1") == (near[:2], True)
    refused(acme.bot.get("/graph?entity=person:a&depth=5"), 422, "invalid")

    page = acme.browser("omar").get("/admin/graph/?entity=person:a&depth=4")
    assert (page.content.count(b"<rect"), "Pune" in text_of(page), "Secret" in text_of(page)) == (5, True, False)
