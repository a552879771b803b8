import pytest

from memgov.core.errors import Invalid
from memgov.store.sentences import triple_after
from memgov.store.triples import Ontology
from tests.console.forms import submit, text_of
from tests.console.rows import Rows
from tests.world import KYC, add, body_of, refused, replace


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


TOMAS, PLAIN, FREE = triple("company:Acme|cto|person:Tomás Silva"), "Acme, cto: Tomás Silva", "Tomás Silva runs Acme."


def drawn(caller):
    return [
        (each["text"], each["triple"]["object"]) for each in body_of(caller.get("/graph?entity=company:acme"))["facts"]
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (PLAIN, "Acme, cto: Meera Nair", "company:Acme|cto|person:Meera Nair"),
        (PLAIN, "Acme, cto: Tomás Silva.", "company:Acme|cto|person:Tomás Silva"),
        (PLAIN, "Bolt, cto: 田中", "company:Bolt|cto|person:田中"),
        (PLAIN, "Acme, employs: Tomás Silva", "company:Acme|employs|person:Tomás Silva"),
        (PLAIN, "The CTO of Acme is Tomás Silva.", "company:Acme|cto|person:Tomás Silva"),
        (FREE, "Meera Nair runs Acme.", "company:Acme|cto|person:Meera Nair"),
        (PLAIN, "Acme, cto: Meera Nair, replacing Tomás Silva", None),
        (PLAIN, "Acme, advised by: Tomás Silva", None),
        (FREE, "Tomás Silva no longer runs Acme.", None),
        (FREE, "Acme has a new head of technology.", None),
    ],
)
def test_a_new_sentence_gives_its_triple_or_none(acme, old, new, expected):
    ontology = Ontology.model_validate(acme.fleet["ontology"])
    assert triple_after(TOMAS, old, new, ontology) == (expected and triple(expected))


def test_the_arrow_follows_the_sentence_on_a_row_and_by_api_or_the_edit_is_refused(acme):
    entry = state(acme.ben, "company:Acme|cto|person:Tomás Silva")["entry"]
    rows = Rows(acme, "ben", "user/ben", in_review=False)
    rows.press("edit", entry, text="Acme, cto: Meera Nair")
    assert drawn(acme.ben) == [("Acme, cto: Meera Nair", "person:Meera Nair")]
    body_of(
        acme.ben.patch(
            f"/entries/{entry['id']}", version=2, text="Acme, cto: Bo", triple=acme.ben.entry(entry)["triple"]
        )
    )
    row = rows.press("edit", acme.ben.entry(entry), text="Somebody else took over.")
    assert ("Write it as “NAME, cto: VALUE”" in row, "Somebody else took over." in row) == (True, True)
    assert drawn(acme.ben) == [("Acme, cto: Bo", "person:Bo")]
    for text in ("Bolt, cto: Mira", "Bolt's CTO is Mira."):
        assert state(acme.ben, "company:Bolt|cto|person:Bo", 422, text=text)["errors"][0]["field"] == "text"


def test_a_card_shows_and_publishes_the_arrow_of_its_latest_sentence(acme):
    acme.configure(require=[])
    entry, asha = acme.seed(PLAIN, triple=TOMAS), acme.browser("asha")
    card = acme.bot.propose(replace(entry, "Acme, cto: Meera Nair"), cases=[])
    assert "→ company:Acme → cto → person:Meera Nair" in text_of(asha.get(f"/admin/cards/{card['id']}/"))
    submit(asha, f"/admin/cards/{card['id']}/edit/", {"changes-0-text": "Acme, cto: Bo"})
    acme.decide(acme.abe.card(card), "abe")
    assert drawn(acme.bot) == [("Acme, cto: Bo", "person:Bo")]


def test_an_imported_edit_moves_the_arrow_too(acme):
    state(acme.omar, "company:Acme|cto|person:Tomás Silva")
    for layout, old, new in (("markdown", "Tomás Silva", "Meera Nair"), ("json", "cto: Meera Nair", "cto: Bo")):
        files = acme.omar.download("user/omar", layout)
        acme.omar.upload({path: text.replace(old, new) for path, text in files.items()}, "user/omar")
        name = new.removeprefix("cto: ")
        assert drawn(acme.omar) == [(f"Acme, cto: {name}", f"person:{name}")]


def test_a_stored_fact_that_disagrees_with_its_sentence_is_pointed_out_and_mended_in_one_press(acme):
    entry = acme.seed("Acme, cto: Meera Nair", scope="user/ben", reader="ben", triple=TOMAS)
    rows = Rows(acme, "ben", "user/ben")
    assert body_of(acme.ben.get("/graph?entity=company:acme"))["misworded"] == [entry["id"]]
    assert "Drawn differently" in text_of(rows.browser.get("/admin/graph/"))
    assert (rows.signals(), "The sentence is right" in rows.text) == ({entry["id"]: ["misworded"]}, True)
    rows.press("edit", entry, text=entry["text"])
    assert drawn(acme.ben) == [(entry["text"], "person:Meera Nair")]
    assert "Drawn differently" not in text_of(rows.browser.get("/admin/graph/"))


def test_a_second_value_from_another_scope_is_pointed_out_to_those_who_read_both(acme):
    first = acme.seed(PLAIN, triple=TOMAS)
    second = state(acme.asha, "company:Acme|cto|person:Bo")
    assert f"another is given in {KYC}" in second["notice"]
    assert set(body_of(acme.asha.get("/graph?entity=company:acme"))["conflicting"]) == {
        first["id"],
        second["entry"]["id"],
    }
    pages = [text_of(acme.browser(each).get("/admin/graph/?entity=company:acme")) for each in ("asha", "abe")]
    assert ["Two values" in each for each in pages] == [True, False]


def test_the_console_shows_a_second_value_as_a_warning_and_a_first_as_a_success(acme):
    acme.seed(PLAIN, triple=TOMAS)
    fact = {"scope": "user/asha", "relation": "cto", "object": "person:Bo"}
    pages = [
        acme.browser("asha").post("/admin/graph/", fact | {"subject": subject}, follow=True)
        for subject in ("company:Acme", "company:Other")
    ]
    assert [[each.level_tag for each in page.context["messages"]] for page in pages] == [["warning"], ["success"]]


def test_a_name_is_found_without_its_accents(acme):
    state(acme.ben, "company:Acme|cto|person:Tomás Silva")
    for path in ("/admin/graph/?entity=Tomas", "/admin/memory/?q=tomas"):
        assert "Tomás Silva" in text_of(acme.browser("ben").get(path))
    assert walk(acme.ben, "entity=person:tomas silva")[0] == [("person:Tomás Silva", 0), ("company:Acme", 1)]


def test_replacing_a_typed_fact_with_other_words_takes_it_out_of_the_graph(acme):
    acme.configure(require=[])
    old = acme.seed("Tomás Silva runs Acme.", triple=TOMAS, key="cto")
    card = acme.bot.propose(add("The post is vacant.", key="cto"), cases=[])
    acme.browser("asha").post(f"/admin/cards/{card['id']}/supersede/", {"revision": 1, "entry": old["id"]})
    acme.decide(acme.abe.card(card), "abe")
    assert (acme.bot.entry(old)["text"], drawn(acme.bot)) == ("The post is vacant.", [])
