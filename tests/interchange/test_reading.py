"""A file as people save it gives the same as a clean one, or a message with its line and the cause."""

import json

import pytest

from memgov.interchange.markdown import read_markdown
from memgov.store.statefiles import front_matter_of
from tests.interchange.test_imports import OWN, counts, texts
from tests.world import KYC, body_of

AUTO = {"as": "auto"}
CSV = "question,__expected\nWhich café?,icontains: blue\n"
CASES = [("Which café?", [{"type": "icontains", "value": "blue"}])]
TEST = {"vars": {"question": "Which café?"}, "assert": CASES[0][1]}
KIND = {"type": "contains", "value": "kind"}


def cases_of(world, files):
    reply = world.ben.upload(files, KYC, source="Our evals", **AUTO)
    card = reply["card"] or {"cases": [], "changes": []}
    assert card["changes"] == []  # the file's text is never proposed as memory
    return [(each["question"], each["assert"]) for each in card["cases"]], reply


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": f"sep=,\n{CSV}"},
        {"t.csv": f"\ufeffsep=;\r\n{CSV.replace(',', ';')}"},
        {"t.csv": f"Our tests, March,\n,\n{CSV}"},
        {"t.csv": "Question , notes,__expected,\nWhich café?,Old,icontains: blue,\n"},
        {"t.tsv": CSV.replace(",", "\t")},
        {"t.json": json.dumps([TEST], indent="\t")},
        {"t.json": json.dumps({"tests": [TEST]})},
        {"t.jsonl": json.dumps(TEST)},
        {"t.yaml": json.dumps({"d": {"a": CASES[0][1][0]}, "tests": [TEST | {"assert": [{"$ref": "#/d/a"}]}]})},
        {
            "t.yaml": json.dumps(
                {"defaultTest": {"assert": [KIND]}, "tests": [TEST | {"options": {"disableDefaultAsserts": True}}]}
            )
        },
        {"t.yaml": json.dumps({"tests": [TEST | {"threshold": 1, "assert": [*TEST["assert"], KIND | {"weight": 0}]}]})},
        {
            "t.yaml": json.dumps(
                {"scenarios": [{"config": [{"vars": TEST["vars"]}], "tests": [{"assert": TEST["assert"]}]}]}
            )
        },
        {
            "e/asked.csv": "question\nWhich café?\n",
            "e/defaults.yaml": "assert: [{type: icontains, value: blue}]",
            "e/t.yaml": "defaultTest: file://defaults.yaml\ntests: file://*.csv\n",
        },
    ],
)
def test_promptfoo_tests_however_they_are_written(acme, files):
    cases, reply = cases_of(acme, files)
    assert (cases, reply["refused"]) == (CASES, [])


@pytest.mark.parametrize(
    ("path", "text", "line", "cause"),
    [
        ("t.csv", "question,__expected\nWhich?,containz: blue\n", 2, "containz"),
        ("t.csv", "question,__expected\nWhich, then?,blue\n", 2, "quotes"),
        ("t.csv", 'question,__expected\n\n"Which?,blue\n', 3, "quote is left open"),
        ("t.csv", "question,__expected,__threshold\nWhich?,blue,0.5\n", 2, "`threshold`"),
        ("t.csv", CSV.encode("cp1252"), 2, "not UTF-8. Save it as UTF-8"),
        ("t.yaml", "tests:\n  - vars: {a: b}\n   assert: []\n", 3, "not valid YAML"),
        ("t.json", '[\n {"memory": "Likes tea"},\n]', 2, "a comma follows"),
        ("t.jsonl", '{"a": 1}\n{"a":\n', 2, "not valid JSON"),
        ("t.yaml", f"prompts: [x]\ndefaultTest: file://defaults.yaml\ntests: {json.dumps([TEST])}", 2, "another file"),
        ("t.yaml", "prompts: [x]\ntests:\n  - file://more.csv\n", 3, "another file"),
        ("t.yaml", f"defaultTest: {{options: {{transform: x}}}}\ntests: {json.dumps([TEST])}", 2, "`transform`"),
        ("t.yaml", f"providers: [{{id: a, transform: x}}]\ntests: {json.dumps([TEST])}", 1, "transform"),
        ("t.yaml", json.dumps([TEST | {"threshold": 0.5}]), 1, "`threshold`"),
        ("t.yaml", json.dumps([TEST | {"assert": [KIND | {"transform": "x"}]}]), 1, "`transform`"),
        ("t.yaml", json.dumps([TEST | {"assert": [{"$ref": "other.yaml#/a"}]}]), 1, "$ref"),
        ("t.yaml", json.dumps({"prompts": [], "tests": [{"$ref": "#/tests/0"}]}), None, "circle"),
    ],
)
def test_what_is_broken_or_cannot_be_honoured_is_refused_by_line_and_cause(acme, path, text, line, cause):
    cases, reply = cases_of(acme, {path: text})
    first = reply["refused"][0]
    assert (cases, first["path"], first["line"], cause in first["reason"]) == ([], path, line, True), first


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": 'question,__expected\nHow much?,"contains-all: ""1,000"",lakh"\n'},
        {"t.yaml": """- vars: {question: How much?}\n  assert: [{type: contains-all, value: '"1,000",lakh'}]"""},
    ],
)
def test_a_quoted_value_keeps_its_comma(acme, files):
    assert cases_of(acme, files)[0] == [("How much?", [{"type": "contains-all", "value": ["1,000", "lakh"]}])]


def test_a_sound_file_of_no_known_format_is_kept_whole_and_says_so(acme):
    reply = acme.bot.upload({"state.json": '{"tests": 3}', "stock.csv": "a,b\n1,2\n"}, **AUTO)
    assert ([each["read_as"] for each in reply["files"]], len(reply["notes"])) == (["file", "file"], 2)


@pytest.mark.parametrize(
    "notes", [["Likes tea.", "Likes rain,\nand snow.", "Has a dog."], ["Likes tea", "Rain", "A dog"]]
)
@pytest.mark.parametrize("between", ["\n§\n", "\n\n§\n\n", "\n---\n", "\n\n---\n\n", "\n---\n\n", "\r\n§\r\n"])
@pytest.mark.parametrize("is_fenced", [False, True])
def test_separators_part_entries(notes, between, is_fenced):
    text = between.join(["", *notes, ""] if is_fenced else notes).lstrip()
    assert [(each.text, each.section) for each in read_markdown(text).blocks] == [(each, None) for each in notes]


def test_a_separator_is_none_in_code_or_under_a_title():
    document = read_markdown("Food\n---\n- Tea\n\n```\n§\n---\n```\n")
    assert [(each.text, each.section) for each in document.blocks] == [("Tea", "Food"), ("```\n§\n---\n```", "Food")]


def test_front_matter_is_read_as_the_tools_that_write_it_do(acme):
    front = "---\nname: red-build\ndescription: Use when: the build is red\ntype: feedback\n---\nRerun it once.\n"
    assert front_matter_of("---\nglobs: *.ts\na: b: c\n  d\nmetadata:\n  type: user\n---\n") == {
        "globs": "*.ts",
        "a": "b: c\n d",
        "type": "user",
    }
    acme.omar.upload({"skills/build/SKILL.md": front, "red.md": front}, **AUTO)
    assert "red-build: Use when: the build is red" in acme.bot.context()["text"]
    assert "[red-build](red.md) — Use when: the build is red" in acme.bot.download(layout="claude-code")["MEMORY.md"]
    acme.omar.upload({"red.md": front}, "agent/scribe")
    assert acme.omar.entries("agent/scribe")[-1]["kind"] == "preference"


@pytest.mark.parametrize(
    ("front", "is_pinned"), [("alwaysApply: false", False), ("paths:\n  - src/**", False), ("alwaysApply: true", True)]
)
def test_a_rule_for_some_tasks_is_imported_with_its_examples_and_is_not_pinned(acme, front, is_pinned):
    rule = f"---\nglobs: *.ts\n{front}\n---\nMock the mailer as test@example.com, with API_KEY=your-api-key-here.\n"
    reply = acme.omar.upload({".cursor/rules/mail.mdc": rule}, **AUTO)
    assert (reply["refused"], texts(acme.bot), "mailer" in acme.bot.context()["text"]) == ([], [rule], is_pinned)
    assert "mailer" in acme.bot.context(query="mock the mailer")["text"]


def test_one_finding_holds_back_itself_and_not_its_file(acme):
    reply = acme.omar.upload({"CLAUDE.md": "Use tabs.\nThe NAS has pass=Example123 set.\n"}, **AUTO)
    assert ([each["line"] for each in reply["refused"]], texts(acme.bot)) == (
        [2],
        ["Use tabs.\nThe NAS has pass=[credential] set.\n"],
    )


@pytest.mark.parametrize("user", ["Priya.Rao@acme.co", "PriyaRao"])
def test_a_mem0_record_keeps_its_dates_and_its_identity(acme, user):
    record = {"id": "1", "memory": "Likes tea", "user_id": user, "created_at": "2024-03-01T10:00:00.5-07:00"}
    old = {"a.json": json.dumps([record | {"updated_at": "2024-06-01T10:00:00"}])}
    assert acme.bot.upload(old)["refused"] == []
    (entry,) = acme.bot.entries(OWN)
    assert [entry[name][:10] for name in ("created_at", "updated_at", "review_at")] == [
        "2024-03-01",
        "2024-06-01",
        "2024-08-30",
    ]
    assert (entry["stale"], "acme.co" in str(entry), "2024-06-01" in acme.bot.context(query="tea")["text"]) == (
        True,
        False,
        True,
    )
    assert "A review has been due" in acme.browser("omar").get(f"/admin/memory/?scope={OWN}").content.decode()

    new = {"b.json": json.dumps([record | {"memory": "Gave it up", "updated_at": "2025-01-01T00:00:00Z"}])}
    assert [counts(acme.bot.upload(each)) for each in (new, old)] == [[0, 1, 0, 0], [0, 0, 0, 1]]
    assert acme.bot.entry(entry)["updated_at"][:10] == "2025-01-01"
    body_of(acme.bot.patch(f"/entries/{entry['id']}", version=2, text="Likes it again"))
    assert acme.bot.entry(entry)["updated_at"][:4] > "2025"


@pytest.mark.parametrize("path", ["memory.json", "memory.jsonl"])
@pytest.mark.parametrize("count", [1, 2])
def test_an_mcp_entity_may_be_of_the_type_memory(acme, path, count):
    entities = (
        {"type": "entity", "name": f"N{n}", "entityType": "memory", "observations": ["Is so"]} for n in range(count)
    )
    acme.bot.upload({path: "\n".join(map(json.dumps, entities))}, **AUTO)
    assert texts(acme.bot) == ["N0: Is so", "N1: Is so"][:count]


def test_a_bad_time_in_an_export_is_named_in_words(acme):
    acme.bot.remember(OWN, "Tea.")
    text = acme.bot.download(layout="json")["memgov-export.json"].replace('"created_at": "', '"created_at": "On ')
    (refusal,) = acme.scribe.upload({"a.json": text}, "agent/scribe")["refused"]
    assert (refusal["line"], refusal["reason"][:35]) == (2, "Entry 1: created_at: Must be a time")


@pytest.mark.parametrize(
    ("files", "line", "cause"),
    [
        ({"t.csv": CSV.replace("__expected", "Expected")}, 1, "two underscores"),
        ({"t.yaml": "tests:\n- vars: {question: Why}\n  asserts: []\n"}, 2, "`asserts`"),
        ({"t.yaml": "tests:\n\t- vars: {question: Why}\n"}, 2, "a tab"),
    ],
)
def test_tests_with_a_slip_are_refused_and_not_kept_as_memory(acme, files, line, cause):
    cases, reply = cases_of(acme, files)
    assert (cases, reply["refused"][0]["line"], cause in reply["refused"][0]["reason"]) == ([], line, True)


def test_a_table_with_an_expected_column_and_no_assertions_is_a_file(acme):
    assert acme.omar.upload({"t.csv": "month,expected\nMay,12\n"}, **AUTO)["files"][0]["read_as"] == "file"


def test_a_time_in_yaml_keeps_its_spelling(acme):
    text = "- vars: {question: When}\n  assert:\n  - type: contains\n    value: 2026-03-01T09:30:00Z\n"
    assert cases_of(acme, {"t.yaml": text})[0] == [("When", [{"type": "contains", "value": "2026-03-01T09:30:00Z"}])]


@pytest.mark.parametrize("path", ["t.csv", "t.json", "t.jsonl", "t.yaml"])
def test_an_empty_export_is_named_and_not_stored(acme, path):
    reply = acme.omar.upload({path: "\n"}, **AUTO)
    assert (reply["added"], reply["notes"][0]["reason"]) == (0, "It is empty, so it is left out.")


def test_an_mcp_graph_as_an_array_or_as_its_tool_gives_it(acme):
    entities = [{"name": "Ann", "entityType": "person", "observations": ["Likes tea"]}]
    for path, document in {"m.jsonl": entities, "m.json": {"entities": entities, "relations": []}}.items():
        reply = acme.omar.upload({path: json.dumps(document, indent=2)}, dry_run=True, **AUTO)
        assert (reply["files"][0]["read_as"], reply["added"], reply["refused"]) == ("mcp-memory", 1, [])


def test_a_no_break_space_after_a_marker_is_a_space():
    blocks = read_markdown("#\xa0Drinks\n- Tea.\n-\xa0Coffee.\n\n1.\xa0Boil.\n").blocks
    assert [(each.text, each.section, each.number) for each in blocks] == [
        ("Tea.", "Drinks", None),
        ("Coffee.", "Drinks", None),
        ("Boil.", "Drinks", 1),
    ]
