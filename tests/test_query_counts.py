from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.world import NEW, add


def queries(work):
    with CaptureQueriesContext(connection) as captured:
        work()
    return len([each for each in captured if "core_counter" not in (each["sql"] or "")])


def test_a_recall_and_a_write_make_few_round_trips(acme):
    acme.bot.remember("agent/bot", "Likes tea.")
    acme.bot.recall("tea")
    assert queries(lambda: acme.bot.recall("tea")) <= 8
    assert queries(lambda: acme.bot.remember("agent/bot", "Likes coffee.")) <= 20


def test_a_note_in_ones_own_memory_does_not_load_its_writer_a_second_time(acme):
    for caller, scope in ((acme.bot, "agent/bot"), (acme.omar, "user/omar")):
        caller.remember(scope, "The office opens at nine.")
        with CaptureQueriesContext(connection) as captured:
            caller.remember(scope, "The canteen closes at three.")
        assert not [each for each in captured if 'FROM "tenancy_principal" WHERE' in (each["sql"] or "")]


def test_the_queue_a_card_and_an_entry_take_no_more_queries_as_the_scope_grows(acme):
    entry, card, browser = acme.seed(), acme.bot.propose(add(NEW)), acme.browser("asha")
    paths = ["/admin/", f"/admin/cards/{card['id']}/", f"/admin/entries/{entry['id']}/"]

    def counts(words):
        for word in words:
            acme.seed(f"Nothing on {word}.")
            acme.bot.propose(add(f"Something else about {word}."))
        acme.work()
        assert {browser.get(path).status_code for path in paths} == {200}
        return [queries(lambda path=path: browser.get(path)) for path in paths]

    assert counts(["ships"]) == counts(["mines", "farms", "hotels", "trains", "shops"])
