import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corrections.upkeep.signals import is_project_state, list_length
from tests.console.rows import Rows
from tests.world import KYC, body_of

MINE = "user/ben"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm working on the billing migration.", True),
        ("Next steps: write the tests", True),
        ("PR #412 is blocked on review", True),
        ("The report is 80% done.", True),
        ("I work on payments.", False),
        ("Prefers a status update by chat.", False),
        ("Enjoys working on old bicycles.", False),
    ],
)
def test_project_state_is_told_from_lasting_facts(text, expected):
    assert is_project_state(text) is expected


@pytest.mark.parametrize(
    ("text", "length"),
    [("- a\n- b\n3. c", 3), ("I follow these five cities now: a, b, c", 3), ("東京、大阪、京都", 3), ("1,000,000", 1)],
)
def test_a_lists_length(text, length):
    assert list_length(text) == length


def test_twins_are_found_in_any_script_and_neighbours_are_left_alone(acme, model):
    pairs = {
        "duplicate": ["Keep answers under a hundred words.", "Keep your answers to under a hundred words."],
        "conflict": ["My standup is at 9 am every day.", "My standup is at 10 am every day."],
        None: [
            "A trust must provide its deed.",
            "A society must provide its bye-laws.",
            "我对坚果过敏",
            "東京に住んでいます",
        ],
    }
    pairs["duplicate"] += ["ग्राहक हिंदी पसंद करता है", "ग्राहक हिंदी पसंद करता है।"]
    expected = {acme.ben.remember(MINE, text)["id"]: [kind] for kind in pairs for text in pairs[kind]}
    assert Rows(acme, "ben", MINE).signals() == {key: kinds for key, kinds in expected.items() if kinds != [None]}


def test_use_and_change_over_time_raise_their_signals(acme, clock):
    bot = acme.bot.acting_for("ben")
    idle, used, weekly, busy = (acme.ben.remember(MINE, text) for text in ("Idle.", "Read.", "Score 0", "Mood 0"))
    clock(days=70)
    for week in range(1, 4):
        clock(days=7)
        body_of(acme.ben.patch(f"/entries/{weekly['id']}", version=week, text=f"Score {week}"))
        bot.entry(weekly)
    for edit in range(1, 5):
        body_of(acme.ben.patch(f"/entries/{busy['id']}", version=edit, text=f"Mood {edit}"))
    for entry in (used, busy):
        bot.entry(entry)
    acme.tick()
    rows = Rows(acme, "ben", MINE)
    assert rows.signals() == {idle["id"]: ["unused"], weekly["id"]: ["churn"]}
    rows.press("file", bot.entry(weekly))
    assert (body_of(acme.ben.get("/files/notes/score-3.md"))["version"], "Score" in bot.context()["text"]) == (5, False)


def test_a_note_that_several_keep_using_is_offered_to_a_scope_that_they_read(acme):
    acme.configure(KYC, readers=["bot", "omar"])
    note, _ = (acme.bot.remember("agent/bot", text) for text in ("Shop act means shop licence.", "Rarely needed."))
    for user in ("ben", "asha") * 3:
        acme.bot.acting_for(user).entry(note)
    rows = Rows(acme, "omar", "agent/bot")
    assert (rows.signals(), f"Propose for {KYC}" in rows.text) == ({note["id"]: ["popular"]}, True)


def test_a_sprawling_section_offers_its_oldest_and_the_page_costs_no_more_queries(acme):
    def queries():
        rows.signals()
        with CaptureQueriesContext(connection) as captured:
            rows.signals()
        return len(captured)

    def write(numbers):
        return [acme.ben.remember(MINE, f"Locker {n} holds box {n * 7}.", section="Lockers")["id"] for n in numbers]

    oldest, rows = write(range(2)), Rows(acme, "ben", MINE)
    few = queries()
    write(range(2, 22))
    assert [key for key, kinds in rows.signals().items() if "section" in kinds] == oldest
    assert queries() == few
