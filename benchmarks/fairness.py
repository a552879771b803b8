"""How long one tenant's card takes in the production layout, while another tenant gives it all the work it can."""

import base64
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.installation import BOT, PEOPLE, timed, workflow
from benchmarks.publishing import approve, outcome, propose, publish
from benchmarks.source_speed import page_of_rules, pdf_of
from benchmarks.texts import sentences
from tests.peer import serving
from tests.production.layout import production
from tests.system.server import eventually

SLOW_SCOPES, SLOW_SECONDS, FLOOD, PAGES, TURNS = 8, 8, 120, 500, 8
QUIET, GOLDEN = "workflow/quiet", "workflow/golden"


def small_card(bot, text):
    case = {"kind": "corrected", "question": text, "assert": [{"type": "contains", "value": text}]}
    return bot.post("/cards", scope=GOLDEN, source="A source", changes=[{"action": "add", "text": text}], cases=[case])


def add_source(approver, scope, path, content):
    file = {"path": path, "content_base64": base64.b64encode(content).decode()}
    return approver.post("/sources", name=path, scopes=[scope], file=file)


def answer_slowly(call):
    time.sleep(SLOW_SECONDS)
    return {"answer": call["context"]}


def main():
    texts, chance, flooded = iter(sentences(2500)), random.Random(1), []
    long_pdf = pdf_of([page_of_rules(chance) for _ in range(PAGES)])

    def take(count):
        return [next(texts) for _ in range(count)]

    with serving() as agent, production(MEMGOV_OUTBOUND_ALLOW="127.0.0.1") as layout, ThreadPoolExecutor() as pool:
        agent.reply, runner = answer_slowly, {"runner": "http", "url": agent.url, "concurrency": 1, "repeats": 3}
        slow = [workflow(f"slow-{number}", replay=runner) for number in range(SLOW_SCOPES)]
        layout.apply(tenant="quiet", people=PEOPLE, agents=[BOT], scopes=[workflow("quiet")])
        layout.apply(tenant="busy", people=PEOPLE, agents=[BOT], scopes=[workflow("golden"), *slow])
        tokens = (f"{tenant}/{handle}" for tenant in ("quiet", "busy") for handle in ("bot", "approver"))
        bot, approver, busy_bot, busy_approver = pool.map(
            lambda who: layout.client(layout.output("token", who)), tokens
        )
        add_source(approver, QUIET, "rules.md", "\n\n".join(rules := take(7 * TURNS)).encode())
        slow_cards = [propose(busy_bot, scope["address"], take(1)) for scope in slow]
        publish(busy_approver, [propose(busy_bot, GOLDEN, take(200))])

        def measure(load, *floods):
            while flooded:  # or the last load's cards would take minutes to clear
                busy_bot.post(f"/cards/{flooded.pop()['id']}/withdraw", reason="It has been timed.")
            with layout.sql() as sql:
                eventually(lambda: not sql.execute("SELECT FROM core_job").rowcount, 900)
            flooding, waits, backlog = pool.submit(lambda: [flood() for flood in floods]), [], []
            for _ in range(TURNS):
                time.sleep(1)
                to_verdict, card = timed(propose, bot, QUIET, [rules.pop()])
                waits.append((to_verdict + (to_publish := publish(approver, [card])), to_publish))
                backlog.append(layout.metric("jobs_queued", "busy"))
            flooding.result()
            whole, approved = zip(*waits, strict=True)
            print(f"{load}: median {statistics.median(whole):.1f} s, worst {max(whole):.1f} s", end="; ")
            print(f"from approval, worst {max(approved):.1f} s; up to {max(backlog):.0f} jobs queued", flush=True)

        def cards():
            flooded.extend(small_card(busy_bot, text) for text in take(FLOOD))

        def corrections():
            said = (f"No, that is wrong. {text}" for text in take(FLOOD))
            return [busy_bot.post("/corrections", text=text, scope=GOLDEN) for text in said]

        def source(scope=GOLDEN):
            return add_source(busy_approver, scope, "policy.pdf", long_pdf)

        measure("each worker loads its models")
        measure("idle")
        measure(f"{SLOW_SCOPES} slow agents", lambda: [approve(busy_approver, card) for card in slow_cards])
        assert {outcome(busy_approver, card) for card in slow_cards} == {"published"}
        measure(f"a source of {PAGES} pages", lambda: source(slow[0]["address"]))
        measure(f"{FLOOD} corrections", corrections)
        measure(f"{FLOOD} cards", cards)
        measure("the last three at once", source, cards, corrections)


if __name__ == "__main__":
    main()
