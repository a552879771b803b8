import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from tests.console.forms import fields_of, text_of
from tests.world import KYC, body_of, refused

OWN = "agent/bot"
NOTES = "# Work\n- Support closes at 5 pm.\n- Parking is free.\n- Mira runs billing.\n"


def counts(reply):
    return [reply[name] for name in ("added", "changed", "removed", "unchanged")]


def texts(caller, scope=OWN):
    return [entry["text"] for entry in caller.entries(scope)]


def test_importing_a_path_again_changes_only_what_changed_in_that_file(acme):
    bot = acme.bot
    assert (counts(bot.upload({"a.md": NOTES}, dry_run=True)), texts(bot)) == ([3, 0, 0, 0], [])
    bot.upload({"a.md": NOTES, "b.md": "Other."})
    support, parking, mira, _ = bot.entries(OWN)
    assert counts(bot.upload({"a.md": "\ufeff" + NOTES.replace("\n", "\r\n")})) == [0, 0, 0, 3]

    body_of(bot.patch(f"/entries/{parking['id']}", version=1, text="Parking costs money."))
    edited = "# Work\n- Zebras are welcome.\n- Parking is free.\n- Support closes at 7 pm.\n"
    reply = bot.upload({"a.md": edited})
    assert (counts(reply), reply["notes"][0]["line"]) == ([1, 1, 1, 1], 3)
    assert texts(bot) == ["Support closes at 7 pm.", "Parking costs money.", "Other.", "Zebras are welcome."]
    assert (bot.entry(support)["version"], bot.entry(support)["section"]) == (2, "Work")

    body_of(bot.send("DELETE", f"/entries/{support['id']}?version=2"))
    assert counts(bot.upload({"a.md": f"{edited}- {mira['text']}"})) == [1, 0, 0, 3]
    assert counts(bot.upload({"a.md": f"{edited}- {mira['text']}".replace("Work", "Office")})) == [0, 2, 0, 2]


def test_the_same_import_twice_at_once_adds_once(acme):
    def send(_):
        try:
            return bot.upload({"a.md": NOTES})["added"]
        finally:
            connection.close()

    (bot := acme.bot).entries(OWN)
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(send, range(3))) == [0, 0, 3]


def test_a_refused_line_is_reported_by_number_and_neither_stored_nor_echoed(acme):
    file = (
        b"NAS pass=Example123\n4111 1111 1111 1111\nRotate the API key monthly\n\n- a\0b\n- caf\xe9\n- \xed\xa0\x80\n"
        b"- Hosts\n  - password: Example123\n  - db1\n\n## Mail to a@acme.co\n- Fine.\n"
    )
    reply = acme.bot.upload({"a.md": file})
    assert sorted(each["line"] for each in reply["refused"]) == [1, 2, 5, 6, 7, 9, 12]
    assert texts(acme.bot) == ["Rotate the API key monthly", "Hosts\n- db1", "Fine."]
    assert [secret for secret in ("Example123", "4111", "a@acme") if secret in f"{reply}{acme.bot.entries(OWN)}"] == []
    whole = acme.bot.upload({"b.md": file}, **{"as": "files"})
    assert (counts(whole), [each["line"] for each in whole["refused"]]) == ([0, 0, 0, 0], [5])


def test_a_file_that_cannot_be_read_says_why_and_removes_nothing(acme):
    acme.bot.upload({"a.md": "- Café opens at nine.\n- Tea.\n"})
    for saved, cause in (("utf-16", "UTF-16"), ("cp1252", "not UTF-8")):
        reply = acme.bot.upload({"a.md": "- Café opens at nine.\n- Tea.\n".encode(saved)})
        assert (cause in reply["refused"][0]["reason"], counts(reply)[:3]) == (True, [0, 0, 0])


@pytest.mark.parametrize("path", ["../a.md", "/a.md", "a\\b.md", "", "x" * 201])
def test_a_path_that_could_leave_the_folder_is_refused(acme, path):
    assert acme.bot.upload({path: "x"}, status=422)["errors"][0]["field"] == "files[0].path"


def test_imports_have_limits_of_their_own(acme, settings):
    settings.MEMGOV_MAX_BODY_BYTES, settings.MEMGOV_MAX_IMPORT_BYTES, settings.MEMGOV_MAX_CARD_CHANGES = 100, 2000, 2
    acme.bot.upload({"a.md": "word " * 100})
    acme.bot.upload({"a.md": "word " * 1000}, status=413)
    acme.bot.upload({"b.md": NOTES}, status=413)
    refused(acme.bot.post("/imports", scope=OWN, files=[{"path": "a", "content_base64": "!"}]), 422, "invalid")
    assert acme.browser("ben").post("/admin/memory/", {"text": "x" * 200}).status_code == 413


def test_a_persons_first_import_is_a_baseline_card_from_which_the_reviewer_drops_lines(acme):
    file = {"a.md": "- ## Decision\n- cmake --build build\n- [score=0.850 recalls=0]\n- Refunds take five days.\n"}
    assert acme.bot.upload({"z.md": "Mine."}, KYC, source="Me")["card"]["missing"] == ["corrected"]
    reply = acme.ben.upload(file, KYC, source="Our notes")
    card = reply["card"]
    assert (card["missing"], [each["change"] for each in card["flags"]], texts(acme.bot, KYC)) == ([], [0, 1, 2], [])
    assert [each["line"] for each in reply["flagged"]] == [1, 2, 3]

    asha, path = acme.browser("asha"), f"/admin/cards/{card['id']}/"
    assert "Drop the 3 flagged lines" in text_of(asha.get(path))
    asha.post(f"{path}drop/", {"revision": 1, "drop": [0, 1, 2]})
    assert acme.decide(acme.asha.card(card))["state"] == "published"
    assert (texts(acme.bot, KYC), counts(acme.ben.upload(file, KYC))) == (["Refunds take five days."], [0, 0, 0, 4])
    assert acme.ben.upload({"b.md": "More."}, KYC, source="Notes")["card"]["missing"] == ["corrected"]


def test_a_workspace_is_read_by_its_layout(acme):
    workspace = {
        "SOUL.md": "You are terse.",
        "AGENTS.md": "- Never guess.",
        "MEMORY.md": "- The code word is heron.",
        "TODO.md": "- [ ] Call the heron.",
        "memory/2026-01-05.md": "- Met Mira.",
        "notes/plan.md": "A plan.",
        "skills/stock/SKILL.md": "Counts stock.\n\nStep one.",
    }
    reply = acme.bot.upload(workspace)
    assert (reply["pending"], [each["kind"] for each in reply["card"]["changes"]]) == (3, ["identity", "rule", "file"])
    assert [(e["kind"], e["day"]) for e in acme.bot.entries(OWN)][2:] == [("episode", "2026-01-05"), ("fact", None)]
    subagent = acme.caller("bot", "subagent")
    assert (len(acme.bot.recall("heron")), subagent.recall("heron"), "MEMORY.md" in subagent.download()) == (
        2,
        [],
        False,
    )

    acme.bot.upload({"memory/2026-01-05.md": "- Met Mira and Bo."})
    assert acme.bot.download()["memory/2026-01-05.md"].count("Met Mira") == 1
    read_as = [each["read_as"] for each in acme.omar.upload(workspace, "agent/scribe", **{"as": "auto"})["files"]]
    assert read_as == ["file", "file", "entries", "entries", "entries", "file", "file"]


def test_claude_codes_folder_keeps_its_files_whole_and_its_types_as_kinds(acme):
    folder = {"MEMORY.md": "- [Tests](t.md) — how", "t.md": "---\nname: t\ntype: feedback\n---\nUse real databases."}
    acme.bot.upload(folder, **{"as": "auto"})
    assert acme.bot.download() == folder
    acme.scribe.upload(folder, "agent/scribe")
    assert acme.scribe.entries("agent/scribe")[-1]["kind"] == "preference"


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_mem0_export(acme, wrapped):
    listed = [
        {
            "id": "1",
            "memory": "Likes tea",
            "categories": ["food"],
            "metadata": {"n": 1},
            "expiration_date": "2099-01-01",
        },
        {"id": "2", "memory": "password=Example123"},
        {"id": "3"},
    ]
    file = {"m.json": json.dumps({"results": listed} if wrapped else listed, indent=1)}
    reply = acme.bot.upload(file)
    (entry,) = acme.bot.entries(OWN)
    assert (entry["tags"], entry["data"], entry["expires_at"][:4]) == (
        ["food"],
        {"id": "1", "metadata": {"n": 1}},
        "2099",
    )
    assert (len(reply["refused"]), counts(acme.bot.upload(file))) == (2, [0, 0, 0, 1])


def test_the_mcp_memory_servers_lines(acme):
    lines = [
        {"type": "entity", "name": "Acme", "entityType": "company", "observations": ["Sells anvils", "Is in Pune"]},
        {"type": "entity", "name": "Mira", "entityType": "person", "observations": []},
        {"type": "relation", "from": "Acme", "to": "Mira", "relationType": "employs"},
    ]
    reply = acme.bot.upload({"memory.json": "\n".join([*map(json.dumps, lines), "{broken"])})
    assert texts(acme.bot) == ["Acme: Sells anvils", "Acme: Is in Pune", "Mira is a person.", "Acme employs Mira"]
    assert (
        [e["line"] for e in reply["refused"]],
        len(body_of(acme.bot.get("/graph?entity=person:mira"))["facts"]),
    ) == ([4], 1)


@pytest.mark.parametrize(
    "file",
    [
        {
            "t.yaml": "defaultTest:\n  assert: [{type: not-icontains, value: deed}]\ntests:\n"
            "  - vars: {question: What does an LLP provide?, doc: agreement}\n"
            "    assert: [{type: contains-any, value: ['{{doc}}', 7]}, {type: llm-rubric, value: Is kind}]\n"
        },
        {
            "t.csv": "\ufeffquestion;doc;__expected1;__expected2;__expected3\r\n\r\n\r\n"
            "What does an LLP provide?;agreement;not-icontains: deed;contains-any: {{doc}}, 7;llm-rubric: Is kind\r\n"
        },
    ],
)
def test_promptfoo_tests_become_cases_and_each_assertion_that_cannot_run_is_named(acme, file):
    acme.seed("An LLP must provide its LLP agreement.")
    reply = acme.ben.upload(file, KYC, source="Our evals")
    (case,) = reply["card"]["cases"]
    assert case["assert"] == [
        {"type": "not-icontains", "value": "deed"},
        {"type": "contains-any", "value": ["agreement", "7"]},
    ]
    assert [(each["line"], "llm-rubric" in each["reason"]) for each in reply["refused"]] == [(4, True)]
    acme.decide(reply["card"])
    assert counts(acme.ben.upload(file, KYC)) == [0, 0, 0, 1]


def test_the_console_previews_an_upload_and_stores_nothing_until_it_is_confirmed(acme):
    ben = acme.browser("ben")
    file = SimpleUploadedFile("MEMORY.md", f"{NOTES}- pass=Example123\n".encode())
    preview = ben.post("/admin/import/", {"scope": "user/ben", "mode": "auto", "files": file})
    assert ("3 to add" in text_of(preview), "line 5" in text_of(preview), texts(acme.ben, "user/ben")) == (
        True,
        True,
        [],
    )
    ben.post("/admin/import/", fields_of(preview) | {"confirm": 1})
    assert len(texts(acme.ben, "user/ben")) == 3
    assert ben.get("/admin/export/?scope=user/ben").getvalue().startswith(b"PK")


def test_a_path_imported_the_other_way_replaces_what_was_held(acme):
    files = {"USER.md": "- Tea.\n- Rain.\n"}
    for mode, kinds in (("entries", ["fact", "fact"]), ("files", ["file"]), ("entries", ["fact", "fact"])):
        acme.omar.upload(files, **{"as": mode})
        assert [entry["kind"] for entry in acme.bot.entries("agent/bot")] == kinds


def test_an_impossible_day_refuses_its_own_file_alone(acme):
    done = acme.omar.upload({"memory/0001-01-01.md": "- Long ago.", "USER.md": "- Tea."}, **{"as": "auto"})
    assert (done["added"], [each["path"] for each in done["refused"]]) == (1, ["memory/0001-01-01.md"])


def test_words_beside_the_footer_of_an_export_are_kept(acme):
    acme.omar.upload({"USER.md": "<!-- Exported from memgov: x --> Tea."}, **{"as": "entries"})
    assert "Tea." in acme.bot.entries("agent/bot")[0]["text"]


def test_an_export_of_another_systems_records_imports_as_unchanged(acme):
    acme.omar.upload({"m.json": '[{"id": "1", "memory": "Likes tea. "}]'}, **{"as": "entries"})
    done = acme.omar.upload(acme.omar.download(), **{"as": "auto"})
    assert (done["added"], done["unchanged"]) == (0, 1)
