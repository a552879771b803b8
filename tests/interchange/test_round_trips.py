"""What leaves in an export, or came in an import, comes back with nothing lost, doubled or revived."""

import io
import json
import re
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from corrections.models import ExportedFile
from tests.client.commands import Terminal, read, write
from tests.console.forms import fields_of, text_of
from tests.interchange.test_imports import NOTES, OWN, counts, texts
from tests.world import KYC, World, body_of, refused

LAYOUTS = ["markdown", "claude-code", "json"]
AUTO = {"as": "auto"}
CLAUDE = "# Rules\n\nUse tabs.\n\nRun the tests first.\n\nNever push to main.\n"


def entry_with(caller, words):
    (entry,) = (each for each in caller.entries(OWN) if words in each["text"])
    return entry


def change(caller, old, new):
    entry = entry_with(caller, old)
    body_of(caller.patch(f"/entries/{entry['id']}", version=entry["version"], text=entry["text"].replace(old, new)))


def retire(caller, words):
    entry = entry_with(caller, words)
    body_of(caller.delete(f"/entries/{entry['id']}?version={entry['version']}"))


def edited(files, old, new):
    assert any(old in text for text in files.values())
    return {path: text.replace(old, new) for path, text in files.items()}


def project(name, count=12):
    return {"MEMORY.md": "".join(f"- {name}{number} {name}x{number} {name}y{number}.\n" for number in range(count))}


@pytest.fixture
def omar(acme):
    """The bot's owner, with notes, a list, a journal and Claude Code's folder in its memory."""
    for text in ("Lunch is at noon on weekdays.", "The printer is upstairs.", "---\nCall the vendor."):
        acme.omar.remember(OWN, text)
    acme.omar.remember(OWN, "It rained all day.", kind="episode", day="2026-01-05")
    folder = {
        "MEMORY.md": "- [Tests](t.md) — how\n",
        "t.md": "---\nname: t\ntype: feedback\n---\nUse real databases.\n",
    }
    acme.omar.upload(folder | {"USER.md": NOTES}, **AUTO)
    return acme.omar


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_untouched_export_changes_nothing_however_often_and_whatever_has_changed_since(omar, layout):
    for _ in range(2):
        files, before = omar.download(layout=layout), omar.entries(OWN)
        reply = omar.upload(files, **AUTO)
        assert (counts(reply)[:3], reply["refused"], omar.entries(OWN)) == ([0, 0, 0], [], before)
    assert omar.download(layout=layout).keys() == files.keys()

    change(omar, "noon", "one")
    change(omar, "real databases", "a real PostgreSQL")
    for words in ("printer", "Parking", "[Tests]"):
        retire(omar, words)
    omar.remember(OWN, "Written since.")
    before = omar.entries(OWN)
    reply = omar.upload(files, **AUTO)
    assert (reply["refused"], omar.entries(OWN)) == ([], before)
    assert sum("memgov" in each["reason"] for each in reply["notes"]) == 5


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("old", ["upstairs", "free", "databases"], ids=["a note", "an imported line", "a file"])
def test_a_word_changed_in_an_export_changes_its_entry_each_time_and_the_untouched_copy_does_not_undo_it(
    omar, layout, old
):
    entry, files = entry_with(omar, old), omar.download(layout=layout)
    for version, new in enumerate(("here", "there"), 2):
        assert counts(omar.upload(edited(files, old, new), **AUTO))[:3] == [0, 1, 0]
        assert (omar.entry(entry)["text"], omar.entry(entry)["version"]) == (entry["text"].replace(old, new), version)
    assert counts(omar.upload(files, **AUTO))[:3] == [0, 0, 0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("old", ["upstairs", "databases"])
@pytest.mark.parametrize("side", ["disk", "memgov"])
def test_a_change_on_both_sides_is_a_conflict_until_a_side_is_chosen(omar, layout, old, side):
    files = edited(omar.download(layout=layout), old, "disk")
    change(omar, old, "memgov")
    reply = omar.upload(files, **AUTO)
    (conflict,) = reply["refused"]
    assert (counts(reply)[:3], conflict["settled_by"], "memgov" in conflict["theirs"]) == ([0, 0, 0], "prefer", True)
    assert omar.upload(files, prefer=side, **AUTO)["refused"] == []
    assert [each for each in ("disk", "memgov") if each in str(texts(omar))] == [side]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_to_what_memgov_has_retired_is_a_conflict_and_what_was_erased_never_returns(acme, omar, layout):
    files = omar.download(layout=layout)
    retire(omar, "printer")
    assert "removed in memgov" in omar.upload(edited(files, "upstairs", "here"), **AUTO)["refused"][0]["reason"]
    mentions = [each["id"] for each in body_of(acme.cora.post("/mentions", terms=["Lunch"]))["items"]]
    body_of(acme.cora.post("/erasures", include=mentions))
    reply = omar.upload(files, **AUTO)
    assert (counts(reply)[:3], "erased" in str(reply)) == ([0, 0, 0], True)


def test_lines_deleted_added_and_moved_in_an_export_are_applied_and_what_it_never_held_is_left(acme, omar):
    files = omar.download()
    omar.remember(OWN, "Written since.")
    (lunch,) = re.findall("- Lunch.*\n", files["MEMORY-2.md"])
    files["MEMORY-2.md"] = re.sub("- (Lunch|The printer).*\n", "", files["MEMORY-2.md"]) + "\n- Zebras graze.\n"
    files["USER.md"] = lunch + files["USER.md"]
    assert counts(omar.upload(files, **AUTO))[:3] == [2, 0, 2]
    assert [sum(words in each for each in texts(omar)) for words in ("Lunch", "printer", "Zebras", "since")] == [
        1,
        0,
        1,
        1,
    ]
    assert counts(omar.upload(files, **AUTO))[:3] == [0, 0, 0]

    omar.remember(OWN, "Only for main sessions.", main_only=True)
    assert counts(omar.upload(acme.caller("bot", "subagent").download(), **AUTO))[:3] == [0, 0, 0]


def test_claude_code_deletes_a_memory_writes_another_and_adds_a_note_to_the_index(omar):
    files = {path: text for path, text in omar.download(layout="claude-code").items() if "printer" not in path}
    files["MEMORY.md"] = re.sub(
        ".*printer.*\n", "- [New](new.md) — it\n- Deploys are on Tuesdays.\n", files["MEMORY.md"]
    )
    files["new.md"] = "---\nname: new\ntype: user\n---\nIs new.\n"
    assert [counts(omar.upload(files, **AUTO))[:3] for _ in range(2)] == [[2, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("layout", ["markdown", "claude-code"])
def test_an_export_goes_into_another_scope_once(omar, layout):
    files = omar.download(layout=layout)
    omar.upload(files, "agent/scribe", **AUTO)
    assert sorted(texts(omar, "agent/scribe")) == sorted(texts(omar))
    assert counts(omar.upload(files, "agent/scribe", **AUTO))[:3] == [0, 0, 0]


@pytest.mark.parametrize("footer", ["forgotten", "deleted"])
def test_an_export_that_memgov_has_no_record_of_doubles_and_revives_nothing(acme, omar, footer):
    files = edited(omar.download(), "upstairs", "here")
    if footer == "deleted":
        files = {path: re.sub("<!--.*", "", text) for path, text in files.items()}
    with acme.inside():
        ExportedFile.objects.all().delete()
    change(omar, "noon", "one")
    retire(omar, "Parking")
    assert counts(omar.upload(files, **AUTO))[:3] == [0, 1, 0]


@pytest.mark.parametrize("mode", ["auto", "entries"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_in_memgov_and_a_line_added_on_disk_are_both_kept(acme, mode, newline):
    acme.omar.upload({"CLAUDE.md": CLAUDE}, **{"as": mode})
    change(acme.omar, "to main", "to a release branch")
    for added in ("Write docs daily.", "Write docs weekly."):
        reply = acme.omar.upload({"CLAUDE.md": f"{CLAUDE}\n{added}\n".replace("\n", newline)}, **{"as": mode})
        held = " ".join(texts(acme.omar))
        assert (reply["refused"], "release branch" in held, re.findall(r"Write docs \w+.", held)) == ([], True, [added])
    reply = acme.omar.upload({"CLAUDE.md": CLAUDE.replace("to main", "to trunk")}, **{"as": mode})
    assert (reply["refused"][0]["line"], "release branch" in reply["refused"][0]["theirs"]) == (7, True)


def test_a_line_deleted_on_disk_and_corrected_in_memgov_is_a_conflict(acme):
    acme.bot.upload({"a.md": NOTES})
    change(acme.bot, "is free", "costs money")
    reply = acme.bot.upload({"a.md": NOTES.replace("- Parking is free.\n", "")})
    assert (reply["removed"], reply["refused"][0]["theirs"]) == (0, "Parking costs money.")


@pytest.mark.parametrize("mode", ["entries", "files"])
def test_another_file_of_the_same_name_removes_nothing_and_both_can_be_kept(acme, mode):
    upload = lambda files, **more: acme.omar.upload(files, **{"as": mode}, **more)  # noqa: E731
    upload(project("a"))
    first = texts(acme.omar)
    reply = upload(project("b"))
    assert (reply["refused"][0]["settled_by"], texts(acme.omar)) == ("same_name", first)
    assert "copy-2/MEMORY.md" in upload(project("b"), same_name="keep_both")["notes"][0]["reason"]
    assert [counts(upload(project(name)))[:3] for name in "ab"] == [[0, 0, 0]] * 2
    assert sum(counts(upload(project("b", 13)))[:3]) == 1
    upload(project("c"), same_name="replace")
    assert set(re.findall(r"(\w)x0", str(texts(acme.omar)))) == {"b", "c"}


def test_a_whole_import_is_undone_except_what_has_changed_since_and_can_be_made_again(acme):
    bot = acme.bot
    bot.upload({"a.md": NOTES})
    before, new = texts(bot), {"a.md": "# Work\n- Support closes at 7 pm.\n- Mira runs billing.\n- Zebras graze.\n"}
    done = bot.upload(new)
    more = bot.upload({"b.md": "Yaks too.", "SOUL.md": "Obey."}, part_of=done["id"])
    change(bot, "Yaks", "Cows")
    refused(acme.omar.post(f"/imports/{done['id']}/undo"), 404, "not_found")
    undone = body_of(bot.post(f"/imports/{more['id']}/undo"))
    assert (undone["undone"], len(undone["changed_since"]), texts(bot)) == (3, 1, [*before, "Cows too."])
    assert bot.card(more["card"])["state"] == "withdrawn"
    refused(bot.post(f"/imports/{done['id']}/undo"), 409, "already_undone")
    assert counts(bot.upload(new)) == counts(done)


def test_the_console_imports_only_what_it_previewed_and_says_what_waits(acme):
    ben, file = acme.browser("ben"), SimpleUploadedFile("MEMORY.md", NOTES.encode())
    preview = ben.post("/admin/import/", {"scope": "user/ben", "mode": "auto", "files": file})
    again = ben.post("/admin/import/", fields_of(preview) | {"scope": KYC, "confirm": 1})
    assert ("Nothing was imported" in text_of(again), acme.count("scope.imported")) == (True, 0)
    done = text_of(ben.post("/admin/import/", fields_of(again) | {"confirm": 1}, follow=True))
    assert f"Nothing has changed in {KYC}. 3 changes wait for approval" in done

    digest = acme.bot.upload({"a.md": NOTES}, dry_run=True)["digest"]
    acme.bot.remember(OWN, "Parking is free.")
    assert acme.bot.upload({"a.md": NOTES}, previewed=digest, status=409)["code"] == "changed_since_preview"


def test_the_console_offers_to_keep_both_and_to_undo_and_takes_its_own_zip_back(acme):
    ben = acme.browser("ben")
    acme.ben.upload(project("a"), "user/ben")

    def preview(name, content):
        return ben.post(
            "/admin/import/", {"scope": "user/ben", "mode": "auto", "files": SimpleUploadedFile(name, content)}
        )

    page = preview("user-ben-markdown.zip", ben.get("/admin/export/?scope=user/ben").getvalue())
    assert "0 to add, 0 to change, 0 to remove, 12 unchanged" in text_of(page)
    page = preview("MEMORY.md", project("b")["MEMORY.md"].encode())
    assert "Keep both" in text_of(page)
    page = ben.post("/admin/import/", fields_of(page) | {"same_name": "keep_both"})
    page = ben.post("/admin/import/", fields_of(page) | {"confirm": 1}, follow=True)
    assert len(texts(acme.ben, "user/ben")) == 24
    page = ben.post(re.search(r'action="([^"]*/undo/)"', page.content.decode())[1], follow=True)
    assert ("Undone in user/ben: 12 entries" in text_of(page), len(texts(acme.ben, "user/ben"))) == (True, 12)
    assert "has nothing to export" in text_of(ben.get(f"/admin/export/?scope={KYC}", follow=True))


def test_a_zip_is_opened_within_limits_and_what_is_left_in_it_is_named(acme, settings):
    def zipped(files):
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path, text in files.items():
                archive.writestr(path, text)
        return {"notes.zip": content.getvalue()}

    reply = acme.bot.upload(
        zipped({"notes/a.md": "Tea.", "notes/.env": "x", "../b.md": "No.", "__MACOSX/._a.md": "\0"})
    )
    assert (acme.bot.entries(OWN)[0]["origin"]["path"], reply["added"], len(reply["refused"])) == ("a.md", 1, 1)
    assert ".env" in reply["notes"][0]["reason"]
    assert "damaged" in acme.bot.upload({"a.zip": b"PK\x03\x04 and no more"})["refused"][0]["reason"]
    settings.MEMGOV_MAX_IMPORT_BYTES = 10_000
    acme.bot.upload(zipped({"a.md": " " * 100_000}), status=413)


def test_numbered_steps_keep_their_numbers_order_and_heading(acme):
    def steps(*names):
        acme.ben.upload(
            {"MEMORY.md": "# Release\n" + "".join(f"{n}. {e}\n" for n, e in enumerate(names, 1))}, "user/ben"
        )
        return re.findall(r"(?m)^\d\. \w+", acme.ben.download("user/ben")["MEMORY.md"])

    assert steps("Build", "Test", "Ship") == ["1. Build", "2. Test", "3. Ship"]
    shown = text_of(acme.browser("ben").get("/admin/memory/"))
    assert re.findall(r"(\d\. \w+) Fact under Release", shown) == ["1. Build", "2. Test", "3. Ship"]
    assert steps("Test", "Tag", "Build", "Ship") == ["1. Test", "2. Tag", "3. Build", "4. Ship"]


def test_json_keeps_versions_and_dates_in_another_memgov_and_a_later_export_updates_it(acme, clock):
    other = World()
    entry = acme.bot.remember(OWN, "Version one.")
    change(acme.bot, "one", "two")
    files, written = acme.bot.download(layout="json"), acme.bot.entry(entry)["updated_at"]
    clock(days=2)
    other.bot.upload({path: re.sub(r"(\d)T(\d\d:)", r"\1 \2", text) for path, text in files.items()})
    (copy,) = other.bot.entries(OWN)
    versions = body_of(other.bot.get(f"/entries/{copy['id']}/versions"))["items"]
    assert ([(each["version"], each["text"]) for each in versions], copy["updated_at"]) == (
        [(1, "Version one."), (2, "Version two.")],
        written,
    )
    change(acme.bot, "two", "three")
    assert counts(other.bot.upload(acme.bot.download(layout="json"))) == [0, 1, 0, 0]
    assert (counts(other.bot.upload(files)), texts(other.bot)) == ([0, 0, 0, 1], ["Version three."])

    card = other.decide(other.ben.upload(files, KYC, source="The old server")["card"])
    assert [each["version"] for each in other.bot.entries()] == [2]
    body_of(other.asha.press("rollback", card))
    assert other.bot.entries() == []


def test_json_merges_field_by_field(acme):
    entry = acme.bot.remember(OWN, "Tea at four.")
    document = json.loads(acme.bot.download(layout="json")["memgov-export.json"])
    document["entries"][0]["tags"] = ["food"]
    change(acme.bot, "four", "five")
    acme.bot.upload({"a.json": json.dumps(document)})
    assert (acme.bot.entry(entry)["text"], acme.bot.entry(entry)["tags"]) == ("Tea at five.", ["food"])


@pytest.mark.parametrize("mode", ["entries", "files"])
def test_a_short_file_that_is_kept_beside_another_is_not_replaced_by_a_third(acme, mode):
    upload = lambda files, **more: acme.omar.upload(files, **{"as": mode}, **more)  # noqa: E731
    upload(project("a", 1))
    upload(project("b", 2), same_name="keep_both")
    assert upload(project("c", 1))["refused"][0]["settled_by"] == "same_name"
    assert counts(upload(project("b", 2)))[:3] == [0, 0, 0]
    assert counts(upload(edited(project("a", 1), "ay0", "az0")))[:3] == [0, 1, 0]
    assert set(re.findall(r"(\w)x0", str(texts(acme.omar)))) == {"a", "b"}


def test_another_projects_blank_template_removes_nothing_unless_asked(acme):
    acme.omar.upload(project("a"))
    reply = acme.omar.upload({"MEMORY.md": "# Memory\n"})
    assert (reply["removed"], reply["refused"][0]["settled_by"]) == (0, "same_name")
    assert acme.omar.upload({"MEMORY.md": "# Memory\n"}, same_name="replace")["removed"] == 12


@pytest.mark.parametrize("mode", ["entries", "files"])
def test_syncing_a_file_that_is_kept_as_a_copy_does_not_double_it(acme, server_url, tmp_path, mode):
    acme.omar.upload(project("a"), **{"as": mode})
    write(tmp_path, project("b"))
    terminal = Terminal(server_url, acme.omar)
    terminal.run("import", tmp_path, "--scope", OWN, "--as", mode, "--same-name", "keep-both")
    before = texts(acme.omar)
    assert "keeps it as copy-2/MEMORY.md" in terminal.run("sync", tmp_path, "--scope", OWN, exits=3)
    (tmp_path / "MEMORY.md").replace(tmp_path / "copy-2/MEMORY.md")
    terminal.run("sync", tmp_path, "--scope", OWN)
    assert texts(acme.omar) == before
    assert read(tmp_path) == project("a") | {"copy-2/MEMORY.md": project("b")["MEMORY.md"]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edited_export_can_be_imported_again_after_an_undo(acme, layout):
    omar = acme.omar
    omar.remember(OWN, "The office opens at nine.")
    files = edited(omar.download(layout=layout), "at nine", "at ten")
    body_of(omar.post(f"/imports/{omar.upload(files, **AUTO)['id']}/undo"))
    assert texts(omar) == ["The office opens at nine."]
    omar.upload(files, **AUTO)
    assert texts(omar) == ["The office opens at ten."]


@pytest.mark.parametrize(("old", "new"), [('"Swims"]', '"Swims",]'), ('"name": "Bo"', '"nome": "Bo"')])
def test_a_record_that_cannot_be_read_is_not_taken_for_deleted(acme, old, new):
    people = {"Ann": ["Likes tea"], "Bo": ["Runs", "Swims"]}
    records = ({"name": name, "entityType": "person", "observations": said} for name, said in people.items())
    files = {"memory.jsonl": "\n".join(map(json.dumps, records))}
    acme.omar.upload(files)
    reply = acme.omar.upload(edited(files, old, new))
    assert (reply["removed"], reply["refused"][0]["line"], len(texts(acme.omar))) == (0, 2, 3)


@pytest.mark.parametrize("mode", ["entries", "files"])
def test_a_copy_is_still_found_once_the_first_of_its_name_has_gone(acme, mode):
    upload = lambda files, **more: acme.omar.upload(files, **{"as": mode}, **more)  # noqa: E731
    first = upload(project("a"))
    upload(project("b"), same_name="keep_both")
    body_of(acme.omar.post(f"/imports/{first['id']}/undo"))
    assert counts(upload(project("b")))[:3] == [0, 0, 0]
    assert counts(upload(project("a"))) == counts(first)
