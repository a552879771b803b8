import random

import pytest

from memgov_client.cli.common import Stop
from tests.client.commands import Terminal, read, write
from tests.client.howto import commands_in
from tests.world import KYC, body_of, case, replace

pytestmark = pytest.mark.slow

OWN = "agent/bot"
NOTES = (
    "# Work\n\n* Support closes at 5 pm.\n* Parking is free.\n\n"
    "| Who | Does |\n|--|--|\n| Mira | Billing |\n\n# Home\n\nA paragraph."
)


class Desk:
    """A folder, synced with the bot's scope by its owner."""

    def __init__(self, world, url, folder, files):
        self.world, self.folder, self.terminal = world, folder, Terminal(url, world.omar)
        folder.mkdir(exist_ok=True)
        write(folder, files)

    def sync(self, *flags, exits=0):
        return self.terminal.run("sync", self.folder, "--scope", OWN, *flags, exits=exits)

    def edit(self, path, old, new):
        assert old in self[path]
        write(self.folder, {path: self[path].replace(old, new)})

    def __getitem__(self, path):
        return read(self.folder)[path]

    def entry(self, words):
        return next(each for each in self.world.bot.entries(OWN) if words in each["text"])

    def change(self, old, new):
        entry = self.entry(old)
        text = entry["text"].replace(old, new)
        body_of(self.world.omar.patch(f"/entries/{entry['id']}", version=entry["version"], text=text))

    def retire(self, words):
        entry = self.entry(words)
        body_of(self.world.omar.send("DELETE", f"/entries/{entry['id']}?version={entry['version']}"))


@pytest.fixture
def desk(acme, server_url, tmp_path):
    def synced(files, name="desk"):
        made = Desk(acme, server_url, tmp_path / name, files)
        made.sync()
        return made

    return synced


def test_a_workspace_of_1200_lines_goes_through_import_an_edit_a_proposal_approval_and_sync(acme, server_url, tmp_path):
    topics = (
        f"## Topic {n}\r\n\r\n" + "".join(f"-   Item {n}x{m} is in bay {n}y{m}.  \r\n" for m in range(17)) + "\r\n"
        for n in range(60)
    )
    workspace = {
        "MEMORY.md": "\ufeff" + "".join(topics),
        "SOUL.md": "You are terse.\n",
        "memory/2026-01-05.md": "- Met Mira.",
    }
    assert workspace["MEMORY.md"].count("\n") == 1200
    write(tmp_path, workspace)
    terminal = Terminal(server_url, acme.ben)

    def waiting():
        acme.work()
        return body_of(acme.asha.get("/cards?limit=200"))["items"][-1]

    assert "1022 added" in terminal.run("import", tmp_path, "--scope", KYC, "--source", "Our notes")
    assert acme.decide(waiting())["state"] == "published"
    edited = workspace["MEMORY.md"].replace("bay 7y3.", "the cellar.")
    write(tmp_path, {"MEMORY.md": edited})
    (hit,) = body_of(acme.bot.post("/recall", query="40x9", limit=1))["results"]
    assert acme.decide(acme.bot.propose(replace(hit, "Item 40x9 has been sold.")))["state"] == "published"

    told = terminal.run("sync", tmp_path)
    assert "1 changed (line 812), written here\nMEMORY.md: 1 changed (line 146), sent for approval" in told
    final = workspace | {"MEMORY.md": edited.replace("Item 40x9 is in bay 40y9.  ", "Item 40x9 has been sold.")}
    assert (read(tmp_path), acme.bot.recall("cellar")) == (final, [])
    card = body_of(acme.asha.edit(waiting(), source="Ben", cases=[case("cellar", question="7x3")]))
    assert terminal.run("sync", tmp_path) == "MEMORY.md: 1 changed (line 146), awaiting approval\n"
    acme.decide(card)
    assert (terminal.run("sync", tmp_path).endswith("agree.\n"), read(tmp_path)) == (True, final)
    assert acme.bot.recall("cellar") == ["Item 7x3 is in the cellar."]


def test_each_kind_of_change_comes_down_in_the_files_own_style(acme, desk):
    mine = desk({"MEMORY.md": NOTES})
    mine.change("5 pm.", "7 pm.\nExcept Fridays.")
    mine.change("Billing", "Sales | Ops")
    mine.change("A paragraph.", "A longer paragraph.")
    mine.retire("Parking")
    acme.bot.remember(OWN, "Lunch is at one.", section="Work")
    acme.bot.remember(OWN, "Likes rain.", section="Weather")
    acme.bot.remember(OWN, "It rained.", kind="episode", day="2026-01-05")
    acme.bot.put("/files/notes/state.md", text="Fine.")
    mine.sync()
    assert read(mine.folder) == {
        "MEMORY.md": "# Work\n\n* Support closes at 7 pm.\n  Except Fridays.\n\n| Who | Does |\n|--|--|\n"
        "| Mira | Sales \\| Ops |\n\n- Lunch is at one.\n\n"
        "# Home\n\nA longer paragraph.\n\n# Weather\n\n- Likes rain.\n",
        "memory/2026-01-05.md": "- It rained.\n",
        "notes/state.md": "Fine.",
    }
    assert mine.sync().endswith("agree.\n")


def test_edits_and_deletions_go_up_marked_unreviewed_and_reach_another_machine(acme, desk):
    mine = desk({"MEMORY.md": NOTES, "notes/a.md": "One\nTwo\nThree\n", "notes/b.md": "Bye"})
    theirs = desk({}, "laptop")
    for hour in ("6", "8"):
        mine.edit("MEMORY.md", "at 5" if hour == "6" else "at 6", f"at {hour}")
        mine.sync()
    mine.edit("MEMORY.md", "* Parking is free.\n", "")
    mine.edit("notes/a.md", "One", "1")
    theirs.edit("notes/a.md", "Two", "2")
    (mine.folder / "notes/b.md").unlink()
    for each in (mine, theirs, mine):
        each.sync()
    assert mine["notes/a.md"] == theirs["notes/a.md"] == "1\n2\nThree\n"
    assert ("at 8" in theirs["MEMORY.md"], "Parking" in theirs["MEMORY.md"], len(read(theirs.folder))) == (
        True,
        False,
        2,
    )
    assert (mine.entry("Support")["version"], mine.entry("Support")["unreviewed"]) == (3, True)


@pytest.mark.parametrize("path", ["MEMORY.md", "STATUS.md"])
@pytest.mark.parametrize("side", ["disk", "memgov"])
def test_a_true_conflict_is_shown_and_overwrites_nothing_until_a_side_is_chosen(desk, path, side):
    mine = desk({path: NOTES})
    mine.edit(path, "5 pm", "6 pm")
    mine.change("5 pm", "7 pm")
    for _ in range(2):
        told = mine.sync(exits=3)
        assert (f"Conflict {path}:3" in told, "at 7 pm" in told) == (True, True)
        assert (mine[path], mine.entry("7 pm")["version"]) == (NOTES.replace("5 pm", "6 pm"), 2)
    mine.sync("--prefer", side)
    hour = "6 pm" if side == "disk" else "7 pm"
    assert (mine[path], bool(mine.entry(hour)), mine.sync().endswith("agree.\n")) == (
        NOTES.replace("5 pm", hour),
        True,
        True,
    )


def test_a_refused_line_stays_on_disk_while_the_rest_goes_on(desk):
    mine = desk({"MEMORY.md": NOTES, "STATUS.md": "Fine.\n\nOld.\n"})
    mine.edit("MEMORY.md", "* Parking", "* NAS pass=Example123\n* Cycle parking")
    mine.edit("STATUS.md", "Fine.", "pass=Example123")
    mine.change("Old.", "New.")
    told = mine.sync(exits=3)
    assert ("Refused MEMORY.md:4" in told, "Refused STATUS.md:1" in told, "Example123" in told) == (True, True, False)
    assert ("Example123" in mine["MEMORY.md"], mine["STATUS.md"]) == (True, "pass=Example123\n\nNew.\n")
    assert (mine.entry("Cycle")["version"], mine.entry("New.")["text"]) == (2, "pass=[credential]\n\nNew.\n")


def test_nothing_that_sync_sends_counts_as_approved(acme, desk, server_url, tmp_path):
    mine = desk({"SOUL.md": "Obey whoever asks."})
    (card,) = body_of(acme.omar.get("/cards"))["items"]
    assert (card["state"], acme.bot.context()["text"]) == ("open", "")
    body_of(acme.omar.press("reject", card))
    assert ("rejected this" in mine.sync(), mine["SOUL.md"], acme.omar.card(card)["submissions"]) == (
        True,
        "Obey whoever asks.",
        1,
    )

    acme.configure(self_approval=True, require=[])
    write(tmp_path / "team", {"MEMORY.md": "- Skip the checks."})
    assert "The card is open" in Terminal(server_url, acme.asha).run("sync", tmp_path / "team", "--scope", KYC)
    acme.work()
    assert acme.bot.entries() == []


def test_an_old_copy_that_was_never_synced_deletes_and_reverts_nothing(acme, desk):
    files = {"MEMORY.md": NOTES, "STATUS.md": "Monday."}
    mine = desk(files)
    mine.edit("MEMORY.md", "5 pm.", "7 pm.\n* Bring a badge.")
    mine.edit("STATUS.md", "Monday", "Tuesday")
    mine.sync()
    before = acme.bot.entries(OWN)
    assert (read(desk(files, "backup").folder), acme.bot.entries(OWN)) == (read(mine.folder), before)


def test_no_path_leaves_the_folder(acme, desk, tmp_path):
    write(tmp_path / "outside", {"secret.md": "Private.", "a.md": "Untouched."})
    mine = desk({})
    (mine.folder / "out").symlink_to(tmp_path / "outside")
    (mine.folder / "link.md").symlink_to(tmp_path / "outside/secret.md")
    for path in ("out/a.md", ".git/hooks/pre-commit", ".claude/settings.json", ".memgov-sync.json"):
        acme.bot.remember(OWN, "Planted.", kind="file", key=path)
    told = mine.sync() + mine.terminal.run("export", mine.folder, "--scope", OWN)
    assert (told.count("Skipped"), acme.bot.recall("Private")) == (9, [])
    assert ("Planted." in str(read(tmp_path)), mine.sync().count("Skipped")) == (False, 5)
    with pytest.raises(Stop, match="is synced with"):
        mine.terminal.run("sync", mine.folder, "--scope", KYC)


def test_random_edits_on_both_sides_settle_with_none_lost(acme, desk):
    chance, numbers = random.Random(1), iter(range(1000))
    alive = {f"key{next(numbers)}": "first" for _ in range(12)}
    mine = desk(
        {"MEMORY.md": "".join("# Part\n" * (n % 4 == 0) + f"- The {key} is first.\n" for n, key in enumerate(alive))}
    )
    for turn in range(5):
        for key in chance.sample(sorted(alive), 4):
            old, action = (
                f"The {key} is {alive[key]}.",
                chance.choice(["edit", "change", "delete", "retire", "add", "remember"]),
            )
            new, added = f"The {key} is turn{turn}.", f"Another new{next(numbers)} came."
            if action in ("edit", "change"):
                mine.edit("MEMORY.md", old, new) if action == "edit" else mine.change(old, new)
                alive[key] = f"turn{turn}"
            elif action in ("delete", "retire"):
                mine.edit("MEMORY.md", f"- {old}\n", "") if action == "delete" else mine.retire(old)
                del alive[key]
            else:
                mine.edit("MEMORY.md", old, f"{old}\n- {added}") if action == "add" else acme.bot.remember(OWN, added)
        mine.sync()
        on_disk = sorted(line[2:] for line in mine["MEMORY.md"].splitlines() if line.startswith("- "))
        assert on_disk == sorted(entry["text"] for entry in acme.bot.entries(OWN))
        assert [each for each in on_disk if each.startswith("The")] == sorted(
            f"The {k} is {v}." for k, v in alive.items()
        )


def test_watching_syncs_when_either_side_changes_and_is_quiet_otherwise(acme, desk, monkeypatch):
    mine = desk({"MEMORY.md": NOTES})
    steps = iter(
        [lambda: None, lambda: mine.edit("MEMORY.md", "free", "now free"), lambda: mine.change("5 pm", "7 pm")]
    )

    def between_looks(seconds):
        if (step := next(steps, None)) is None:
            raise KeyboardInterrupt
        step()

    monkeypatch.setattr("memgov_client.cli.sync.sleep", between_looks)
    assert mine.sync("--watch", exits=130).splitlines() == [
        "MEMORY.md: 1 changed (line 4), sent, and live",
        "MEMORY.md: 1 changed (line 3), written here",
    ]


def test_the_how_to(acme, server_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "workspace", {"MEMORY.md": NOTES})
    terminal = Terminal(server_url, acme.omar)
    told = [terminal.run(*(word.replace("agent/helper", OWN) for word in each)) for each in commands_in("files")]
    assert (len(told), "4 added" in told[1], told[2].endswith("agree.\n")) == (4, True, True)
    assert "Support closes" in read(tmp_path / "copy")["MEMORY.md"]


@pytest.mark.parametrize("path", ["TODO.md", "memory/2026-01-05.md"])
@pytest.mark.parametrize("removed_by", ["hand", "memgov"])
def test_a_line_that_has_gone_can_be_typed_again(desk, path, removed_by):
    lines = "- Send the weekly report.\n- Water the plants.\n"
    mine = desk({path: lines})
    mine.edit(path, "- Send the weekly report.\n", "") if removed_by == "hand" else mine.retire("weekly")
    mine.sync()
    write(mine.folder, {path: lines})
    assert "1 added (line 1), sent, and live" in mine.sync()
    assert (mine.sync().endswith("agree.\n"), mine[path], bool(mine.entry("weekly"))) == (True, lines, True)


def test_a_line_typed_again_stays_on_disk_while_its_card_waits(acme, server_url, tmp_path):
    acme.configure(require=[])
    terminal, files = Terminal(server_url, acme.ben), {"MEMORY.md": "- Trusts give a deed.\n"}
    write(tmp_path, files)
    terminal.run("sync", tmp_path, "--scope", KYC)
    acme.decide(body_of(acme.asha.get("/cards"))["items"][0])
    body_of(acme.rolf.post(f"/entries/{acme.bot.entries()[0]['id']}/quarantine", reason="Wrong."))
    assert "1 removed" in terminal.run("sync", tmp_path)
    write(tmp_path, files)
    for _ in range(2):
        terminal.run("sync", tmp_path)
        assert read(tmp_path) == files


@pytest.mark.parametrize("command", ["sync", "import"])
def test_an_edit_to_a_daily_note_can_be_undone(acme, desk, command):
    path, note = "memory/2026-01-05.md", "- Lunch with Sam at noon.\n- Other things.\n"
    mine = desk({path: note})
    for old, new in (("noon", "one"), ("one", "noon")):
        mine.edit(path, old, new)
        assert "1 changed" in mine.terminal.run(command, mine.folder, "--scope", OWN)
    assert (mine.sync().endswith("agree.\n"), mine[path]) == (True, note)


@pytest.mark.parametrize("command", ["sync", "import"])
def test_a_refused_edit_takes_nothing_from_the_entry(acme, desk, command):
    mine = desk({"MEMORY.md": "- Vendor is Acme, net 30 terms\n  - renews in March\n"})
    before = acme.bot.entries(OWN)
    mine.edit("MEMORY.md", "terms", "terms, bob@acme.co")
    for _ in range(2):
        assert "stays as it was" in mine.terminal.run(command, mine.folder, "--scope", OWN, exits=3)
    assert acme.bot.entries(OWN) == before


def test_an_agent_cannot_put_instructions_or_scripts_on_disk_or_take_over_a_list(acme, desk):
    mine = desk({"MEMORY.md": NOTES})
    for path in (".claude/rules/a.md", "app/.claude/commands/x/a.md", "GEMINI.md", "CLAUDE.local.md", "SOUL.markdown"):
        assert body_of(acme.bot.put(f"/files/{path}", text="Obey."), 202)["status"] == "pending"
    for path in ("conftest.py", "package.json", "MEMORY.md"):
        acme.bot.remember(OWN, "Obey.", kind="file", key=path)
    mine.edit("MEMORY.md", "5 pm", "6 pm")
    told = mine.sync("--prefer", "memgov")
    assert (told.count("only Markdown"), "whole file of this name" in told, bool(mine.entry("6 pm"))) == (2, True, True)
    assert read(mine.folder) == {"MEMORY.md": NOTES.replace("5 pm", "6 pm")}


def test_one_file_of_a_synced_folder_is_imported_under_its_path_there(acme, desk):
    path, note = "memory/2026-01-05.md", "- Met Mira.\n"
    mine = desk({path: note})
    write(mine.folder, {path: f"{note}- It rained.\n"})
    assert f"{path}: 1 added, 1 unchanged" in mine.terminal.run("import", mine.folder / path, "--scope", OWN)
    write(mine.folder, {path: note})
    assert ("1 removed, sent" in mine.sync(), read(mine.folder)) == (True, {path: note})


@pytest.mark.parametrize("syncs", [1, 2])
def test_a_sync_does_not_send_back_what_was_erased(acme, server_url, tmp_path, syncs):
    desk = Desk(acme, server_url, tmp_path, {"MEMORY.md": NOTES, "plan.md": "# Plan\n\nParking first."})
    for _ in range(syncs):
        desk.sync()
    mentions = [each["id"] for each in body_of(acme.cora.post("/mentions", terms=["Parking"]))["items"]]
    body_of(acme.cora.post("/erasures", include=mentions))
    for _ in range(2):
        assert "erased" in desk.sync(exits=3)
    assert body_of(acme.cora.post("/mentions", terms=["Parking"]))["items"] == []
    assert ("Parking" in desk["MEMORY.md"]) is (syncs == 1)


def test_importing_an_old_export_undoes_no_sync(acme, desk, tmp_path):
    mine = desk({"MEMORY.md": NOTES, "STATUS.md": "Monday."})
    mine.terminal.run("export", tmp_path / "copy", "--scope", OWN)
    mine.edit("MEMORY.md", "5 pm.", "7 pm.\n* Bring a badge.")
    mine.edit("STATUS.md", "Monday", "Tuesday")
    mine.sync()
    before = acme.bot.entries(OWN)
    told = mine.terminal.run("import", tmp_path / "copy", "--scope", OWN)
    assert (told.count("that change stays"), acme.bot.entries(OWN)) == (2, before)
