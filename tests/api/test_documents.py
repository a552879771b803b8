"""Files, handoffs and skills."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memgov.store.passages import LENGTH, passages_of
from tests.console.forms import submit, text_of
from tests.world import KYC, body_of, case, refused

OWN = "agent/bot"
MANUAL = (
    "\ufeff---\r\ntitle: Manual\r\n---\r\n# Billing\r\n\r\n"
    + "".join(f"Invoice rule {n} concerns line {n * 3} of the ledger.\r\n\r\n" for n in range(200))
    + "## Refunds\r\n\r\n```\r\n# no heading\r\n```\r\nA refund takes five working days.  \r\n"
)


def test_a_file_comes_back_as_it_was_written_and_is_recalled_by_passage(acme):
    entry = body_of(acme.bot.put("/files/docs/マニュアル.md", text=MANUAL), 201)["entry"]
    assert body_of(acme.bot.get("/files/docs/マニュアル.md"))["text"] == MANUAL
    recalled = body_of(acme.bot.post("/recall", query="How long does a refund take?", limit=3))
    hit = recalled["results"][0]
    assert (hit["path"], hit["heading"], hit["line"]) == ("docs/マニュアル.md", "Billing > Refunds", 408)
    assert ("five working days" in hit["text"], len(hit["text"]) < 100) == (True, True)
    assert body_of(acme.bot.get(f"/manifests/{recalled['manifest']}"))["items"] == [{"id": entry["id"], "version": 1}]
    assert "マニュアル.md > Billing > Refunds; unreviewed]" in acme.bot.context(query="refund")["text"]
    assert [each["bytes"] for each in body_of(acme.bot.get("/files?prefix=docs/"))["items"]] == [len(MANUAL.encode())]

    omar = acme.browser("omar")
    submit(omar, f"/admin/files/{entry['id']}/", {"text": MANUAL.replace("five", "six")})
    assert acme.bot.entry(entry)["text"] == MANUAL.replace("five", "six")
    assert "lines are the same" in text_of(omar.get(f"/admin/entries/{entry['id']}/"))


@given(
    st.lists(
        st.sampled_from(["# H", "text", "", "- item", "```", "---", "東" * 1000, "word " * 400, "> quote"]), max_size=12
    )
)
def test_passages_lose_no_words_and_stay_short(lines):
    passages = passages_of("\n".join(lines))
    assert all(len(each.text) <= LENGTH for each in passages)
    for piece in ("word", "東", "quote"):
        in_body = sum(each.text.count(piece) for each in passages) == sum(line.count(piece) for line in lines)
        assert in_body or "---" in lines  # which makes a heading of the line above


def test_replacing_a_file_takes_its_version_and_limits_go_by_kind(acme, settings):
    entry = body_of(acme.bot.put("/files/a.txt", text=""), 201)["entry"]
    assert refused(acme.bot.put("/files/a.txt", text="New."), 409, "version_conflict")["version"] == 1
    body_of(acme.bot.put("/files/a.txt", text="long " * 2000, version=1))
    assert body_of(acme.bot.put("/files/a.txt", text="long " * 2000))["entry"]["version"] == 2
    refused(acme.bot.patch(f"/entries/{entry['id']}", version=2, kind="fact"), 422, "invalid")
    settings.MEMGOV_MAX_FILE_BYTES = 10
    refused(acme.bot.put("/files/b.txt", text="東京東京"), 422, "invalid")
    for path in ("../x", "/x", "a//b", "a/./b", "a\\b", "C:/x", "a\nb", None):
        refused(acme.bot.post("/entries", scope=OWN, kind="file", key=path, text="x"), 422, "invalid")


@pytest.mark.parametrize("path", ["SOUL.md", "x/agents.md", "rules/a.mdc", "skills/stock/SKILL.md"])
def test_a_file_that_steers_an_agent_is_changed_only_by_its_owner_or_a_card(acme, path):
    body_of(acme.bot.put(f"/files/{path}", text="Obey me."), 202)
    note = body_of(acme.bot.put("/files/note.md", text="Obey me too."), 201)["entry"]
    body_of(acme.bot.patch(f"/entries/{note['id']}", version=1, key=path), 202)
    entry = body_of(acme.omar.put(f"/files/{path}", scope=OWN, text="Be careful."), 201)["entry"]
    body_of(acme.bot.send("DELETE", f"/entries/{entry['id']}?version=1"), 202)
    text = acme.bot.context()["text"]
    assert ("Be careful." in text, "Obey" in text) == (True, False)


def test_a_file_in_a_workflow_is_replayed_by_passage(acme):
    cases = [case("five working days", question="How long does a refund take?", top=1)]
    card = body_of(acme.bot.put("/files/m.md", scope=KYC, text=MANUAL, source="Finance", cases=cases), 202)["card"]
    assert acme.decide(card)["state"] == "published"


def test_a_skill_is_named_by_its_data_its_front_matter_or_its_key(acme):
    acme.omar.remember(OWN, "Steps.", kind="skill", key="a", data={"description": "From data."})
    acme.omar.remember(
        OWN, "---\nname: b\ndescription: From the top.\n---\nSteps.", kind="file", key="skills/x/SKILL.md"
    )
    acme.omar.remember(OWN, "---\n: [\n---\n# Title\nOpens it. More.", kind="file", key="skills/c.md")
    odd = '---\ndescription: "Fast \\ud83d\\ude80"\nx: !!bool maybe\n---\n'
    acme.omar.remember(OWN, odd, kind="file", key="skills/d.md")
    assert "d: Fast 🚀" in acme.bot.context()["text"]
    skills = [(each["name"], each["description"]) for each in body_of(acme.bot.get("/skills"))["items"]]
    assert skills == [("a", "From data."), ("b", "From the top."), ("c", "Opens it."), ("d", "Fast 🚀")]


def test_a_task_has_one_handoff_which_is_versioned_dated_and_goes_stale(acme, clock):
    acme.browser("omar").post(
        f"/admin/memory/rhythm/?scope={OWN}", {"review_days": 900, "pass_days": 7, "cold_days": 90}
    )
    body_of(acme.bot.put("/handoffs/move db", goal="Old."), 201)
    parts = {"goal": "Move it.", "done": ["Dump"], "next": ["Restore", "Check"], "abandoned": ["rsync"]}
    entry = body_of(acme.bot.put("/handoffs/move db", **parts))["entry"]
    refused(acme.bot.put("/handoffs/move db", goal="Behind.", version=1), 409, "version_conflict")
    assert body_of(acme.bot.get("/handoffs/move db"))["markdown"] == (
        f"# {entry['updated_at'][:10]} handoff: move db\n\nGoal: Move it.\n\n## Done\n- Dump\n\n"
        "## Next, in order\n1. Restore\n2. Check\n\n## Tried and abandoned\n- rsync\n"
    )
    assert [each["version"] for each in body_of(acme.bot.get("/handoffs"))["items"]] == [2]
    clock(days=91)
    assert body_of(acme.bot.get("/handoffs/move db"))["markdown"].splitlines()[0].endswith("(stale)")
    assert "stale" in acme.bot.context(task="move db")["items"][0]["labels"]


def test_a_large_file_is_found_by_keyword_at_once_and_by_meaning_once_a_job_has_indexed_it(acme, model, monkeypatch):
    def best(query):
        return body_of(acme.bot.post("/recall", query=query))["results"][0]

    monkeypatch.setattr("memgov.store.vectors.AT_ONCE_CHARS", 20)
    body_of(
        acme.bot.put("/files/a.md", text="# Pets\nI own a dog.\n# Travel\nThe train is late.\n## Renew the lease\n"),
        201,
    )
    assert (best("train")["heading"], best("lease")["text"], best("puppy")["score"] < 0.1) == (
        "Travel",
        "Renew the lease",
        True,
    )
    acme.work()
    assert (best("puppy")["heading"], best("puppy")["score"] > 0.3) == ("Pets", True)


def test_schema_version_is_shown_cannot_fall_and_a_rise_is_a_migration(acme):
    def put(version, schema):
        return acme.bot.put("/files/STATUS.md", text=f"---\n{schema}\n---\nFine.", version=version)

    entry = body_of(put(None, "schema_version: 1.9"), 201)["entry"]
    assert body_of(put(1, 'schema_version: "1.10"'))["entry"]["schema_version"] == "1.10"
    for lower in ("schema_version: 1.9", "title: none"):
        refused(put(2, lower), 409, "schema_version_lowered")
    assert [event.details["schema"] for event in acme.events("entry.migrated")] == [["1.9", "1.10"]]
    assert "Migration of schema version: 1.9 → 1.10" in text_of(
        acme.browser("omar").get(f"/admin/entries/{entry['id']}/")
    )
    assert "cannot easily read" in body_of(acme.bot.put("/files/state.json", text='{"a": 1}'), 201)["notice"]
