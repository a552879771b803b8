from tests.console.forms import fields_of, submit, text_of
from tests.world import body_of


def opened(acme):
    entry, omar = body_of(acme.bot.put("/files/plan.md", text="One."), 201)["entry"], acme.browser("omar")
    path = f"/admin/files/{entry['id']}/"
    return entry, omar, path, fields_of(omar.get(path)) | {"text": "Mine."}


def test_a_save_from_a_stale_tab_shows_the_other_text_and_can_then_be_made(acme):
    entry, omar, path, typed = opened(acme)
    body_of(acme.bot.put("/files/plan.md", text="Theirs.", version=1))
    page = omar.post(path, typed)
    assert ("not saved yet" in text_of(page), "Theirs." in text_of(page)) == (True, True)
    assert (fields_of(page)["text"], acme.bot.entry(entry)["text"]) == ("Mine.", "Theirs.")
    omar.post(path, fields_of(page))
    assert acme.bot.entry(entry)["text"] == "Mine."


def test_saving_a_file_retired_meanwhile_keeps_the_text_and_offers_to_bring_it_back(acme):
    entry, omar, path, typed = opened(acme)
    body_of(acme.bot.delete(f"/entries/{entry['id']}?version=1"))
    page = omar.post(path, typed)
    assert ("retired this file" in text_of(page), acme.bot.entries("agent/bot")) == (True, [])
    omar.post(path, fields_of(page))
    assert [(each["id"], each["text"]) for each in acme.bot.entries("agent/bot")] == [(entry["id"], "Mine.")]


def test_adding_a_path_that_exists_shows_that_file_and_replaces_only_the_version_shown(acme):
    entry, omar, *_ = opened(acme)
    page = submit(omar, "/admin/files/new/", {"scope": "agent/bot", "path": "plan.md", "text": "Mine."})
    assert all(each in text_of(page) for each in ("already a file at that path", "One.", "Replace that file"))
    body_of(acme.bot.put("/files/plan.md", text="Theirs.", version=1))
    page = omar.post("/admin/files/new/", fields_of(page) | {"replaces": f"{entry['id']}:1"})
    assert "Theirs." in text_of(page)
    omar.post("/admin/files/new/", fields_of(page) | {"replaces": f"{entry['id']}:2"})
    assert acme.bot.entry(entry)["text"] == "Mine."
    assert "Write a path such as" in text_of(submit(omar, "/admin/files/new/", {"path": "../x"}))
