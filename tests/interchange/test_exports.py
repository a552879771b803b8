import json
import re

import pytest

from tests.interchange.test_markdown import EVERYTHING
from tests.world import KYC, NEW, World, add, body_of

OWN = "agent/bot"


def test_markdown_is_readable_and_dated_and_imports_again_as_the_same(acme):
    acme.bot.upload({"notes.md": EVERYTHING})
    acme.bot.upload({"STATUS.md": "\ufeff# As is  \r\n"}, **{"as": "files"})
    day = acme.bot.remember(OWN, "Two\n\nparagraphs.", section="Loose")["updated_at"][:10]
    files = acme.bot.download()
    assert files.pop("STATUS.md") == "\ufeff# As is  \r\n"
    assert files["MEMORY.md"].startswith(f"# Loose\n\n- Two _({day})_\n\n  paragraphs.\n")
    assert f'# Home\n\n## Food\n\n- Likes [dosa](https://example.com/dosa "best") _({day})_\n' in files["notes.md"]
    reply = acme.bot.upload(files)
    assert [reply[name] for name in ("added", "changed", "removed", "unchanged")] == [0, 0, 0, 11]


def test_json_goes_into_another_memgov_with_nothing_lost(acme):
    bot, other = acme.bot, World()
    first = bot.remember(OWN, "It rained.", kind="episode", day="2026-01-05", tags=["sky"])
    bot.remember(OWN, "It snowed.", kind="episode", corrects=first["id"])
    content = {"key": "k", "section": "S", "data": {"n": [1.5, None]}, "pinned": True, "uncertain": True}
    fact = bot.remember(
        OWN, "Old.", expires_at="2099-01-01T00:00:00.123456Z", derived_from=[first["id"]], source="Me", **content
    )
    body_of(bot.patch(f"/entries/{fact['id']}", version=1, text="New."))
    bot.upload({"a.md": "\ufeffWhole\r\n"}, **{"as": "files"})
    files = bot.download(layout="json")
    assert json.loads(files["memgov-export.json"])["entries"][2]["earlier"][0]["text"] == "Old."

    assert other.bot.upload(files)["refused"] == []
    ours, theirs = bot.entries(OWN), other.bot.entries(OWN)
    same = ("text", "kind", "tags", "day", "expires_at", *content)
    assert [[each[name] for name in same] for each in theirs] == [[each[name] for name in same] for each in ours]
    assert (theirs[1]["corrects"], theirs[2]["derived_from"], theirs[2]["source"]) == (
        theirs[0]["id"],
        [theirs[0]["id"]],
        "Me",
    )
    assert (theirs[2]["origin"]["was"]["version"], other.bot.upload(files)["unchanged"]) == (2, 4)

    acme.publish(add(NEW))
    card = other.ben.upload(bot.download(KYC, "json"), KYC, source="The old server")["card"]
    assert (other.decide(card)["state"], len(body_of(other.bot.get("/cases"))["items"])) == ("published", 1)


@pytest.mark.parametrize(("count", "words"), [(250, "Note"), (120, "ग्राहक हिंदी में बात करना पसंद करता है " * 8)])
def test_claude_codes_index_fits_what_is_loaded_and_links_the_rest_newest_first(acme, count, words):
    acme.bot.upload({"a.md": "".join(f"- {number} {words}\n" for number in range(count))})
    files = acme.bot.download(layout="claude-code")
    index = files["MEMORY.md"]
    assert (len(index.splitlines()) <= 200, len(index.encode()) <= 25_000) == (True, True)
    assert f"— {count - 1} " in index.splitlines()[2]
    reached = {"MEMORY.md"}
    for name in sorted((each for each in files if each.startswith("MEMORY")), key=len):
        assert name in reached
        reached |= set(re.findall(r"^- \[.*?\]\((.*?)\)", files[name], re.MULTILINE))
    assert (reached, sum("\ntype: project\n" in text for text in files.values())) == (set(files), count)
    assert "links to the rest" in body_of(acme.bot.get(f"/exports?scope={OWN}&layout=claude-code"))["notes"][0]


def test_an_export_leaves_out_what_its_reader_may_not_see_and_says_so(acme):
    acme.configure(restricted={"margin": []})
    acme.seed(data={"margin": "M4RGIN"})
    body_of(acme.asha.post(f"/entries/{acme.seed('Poison.')['id']}/quarantine", reason="Bad."))
    exported = acme.bot.download(KYC, "json")["memgov-export.json"]
    assert ("M4RGIN" in exported, "Poison" in exported, acme.count("scope.exported")) == (False, False, 1)
    assert len(body_of(acme.bot.get(f"/exports?scope={KYC}&layout=json"))["notes"]) == 2
