"""How long one tenant's approved card takes to publish, while another tenant gives the worker all the work it can."""

import base64
import statistics
import time

from benchmarks.installation import BOT, installation, workflow
from benchmarks.publishing import approve, outcome, propose, publish
from benchmarks.texts import sentences
from tests.peer import serving

SLOW_SCOPES, SLOW_SECONDS, TURNS = 8, 8, 5


def small_card(bot, scope, text):
    case = {"kind": "corrected", "question": text, "assert": [{"type": "contains", "value": text}]}
    return bot.post("/cards", scope=scope, source="A source", changes=[{"action": "add", "text": text}], cases=[case])


def answer_slowly(call):
    time.sleep(SLOW_SECONDS)
    return {"answer": call["context"]}


def main():
    texts = iter(sentences(2500))

    def take(count):
        return [next(texts) for _ in range(count)]

    quiet = [workflow(f"quiet-{turn}") for turn in range(4 * TURNS + 1)]
    with (
        serving() as agent,
        installation({"MEMGOV_OUTBOUND_ALLOW": "127.0.0.1"}, agents=[BOT], scopes=quiet) as server,
    ):
        agent.reply, runner = answer_slowly, {"runner": "http", "url": agent.url, "concurrency": 1, "repeats": 3}
        slow = [workflow(f"slow-{number}", replay=runner) for number in range(SLOW_SCOPES)]
        server.apply(tenant="busy", agents=[BOT], scopes=[workflow("golden"), *slow])
        bot, approver = server.client("bot"), server.client("approver")
        busy_bot, busy_approver = server.client("bot", "busy"), server.client("approver", "busy")
        waiting = [propose(bot, scope["address"], take(1)) for scope in quiet]
        slow_cards = [propose(busy_bot, scope["address"], take(1)) for scope in slow]
        publish(busy_approver, [propose(busy_bot, "workflow/golden", take(200))])
        publish(approver, [waiting.pop()])

        def measure(load):
            seconds = [publish(approver, [waiting.pop()]) for _ in range(TURNS)]
            print(f"{load}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s", flush=True)

        measure("idle")

        for card in slow_cards:
            approve(busy_approver, card)
        time.sleep(1)
        measure(f"{SLOW_SCOPES} scopes whose agent answers in {SLOW_SECONDS} s")
        states = [busy_approver.get(f"/cards/{card['id']}")["state"] for card in slow_cards]
        print(f"  {states.count('approved')} of their cards were still being replayed")

        cards = [small_card(busy_bot, "workflow/golden", text) for text in take(120)]
        measure("120 cards in a scope of 200 golden cases")
        left = sum(not busy_bot.get(f"/cards/{card['id']}")["replay"] for card in cards)
        print(f"  {left} of them had no preview yet")

        handbook = base64.b64encode("\n\n".join(take(2000)).encode()).decode()
        file = {"path": "handbook.md", "content_base64": handbook}
        busy_approver.post("/sources", name="Handbook", scopes=["workflow/golden"], file=file)
        for text in take(100):
            busy_bot.post("/corrections", text=f"No, that is wrong. {text}", scope="workflow/golden")
        measure("those, with a source of 2,000 paragraphs and 100 corrections")
        assert {outcome(busy_approver, card) for card in slow_cards} == {"published"}


if __name__ == "__main__":
    main()
