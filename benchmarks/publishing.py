"""From approval to publication with 100 golden cases, and for 10 and 100 cards approved together in one scope."""

import json
import statistics
import time

from benchmarks.installation import BOT, installation, workflow
from benchmarks.texts import sentences
from tests.system.server import eventually


def propose(bot, scope, texts):
    cases = [{"kind": "corrected", "question": text, "assert": [{"type": "contains", "value": text}]} for text in texts]
    card = bot.post(
        "/cards",
        scope=scope,
        source="A source",
        changes=[{"action": "add", "text": text} for text in texts],
        cases=cases,
    )
    eventually(lambda: bot.get(f"/cards/{card['id']}")["verdict"], 300)
    return card


def approve(approver, card):
    """Marks as compatible whatever it is said to conflict with."""
    body = {"revision": 1, "compatible": [], "override": "It is right."}
    while (reply := approver.send("POST", f"/api/v1/cards/{card['id']}/approve", body))[0] == 409:
        body["compatible"] += json.loads(reply[2]).get("entries", [])
    assert reply[0] == 200, reply


def outcome(approver, card):
    while (state := approver.get(f"/cards/{card['id']}")["state"]) == "approved":
        time.sleep(0.1)
    assert state in ("published", "open"), state
    return state


def publish(approver, cards):
    """The seconds from the first approval to the last publication."""
    start, waiting = time.perf_counter(), list(cards)
    while waiting:
        for card in waiting:
            approve(approver, card)
        # A card comes back if it conflicts with one that was published after its approval.
        waiting = [card for card in reversed(waiting) if outcome(approver, card) == "open"][::-1]
        if waiting:
            print(f"  {len(waiting)} of {len(cards)} cards were sent back, and are approved again")
    return time.perf_counter() - start


def main():
    with installation(agents=[BOT], scopes=[workflow(name) for name in ("one", "10", "100")]) as server:
        bot, approver, texts = server.client("bot"), server.client("approver"), sentences(200)
        for name in ("one", "10", "100"):
            publish(approver, [propose(bot, f"workflow/{name}", texts[:100])])
        each = [publish(approver, [propose(bot, "workflow/one", [text])]) for text in texts[100:107]]
        print(f"approval to publication, with 100 golden cases: {statistics.median(each):.2f} s")
        ten, hundred = (
            publish(approver, [propose(bot, f"workflow/{n}", [text]) for text in texts[100 : 100 + n]])
            for n in (10, 100)
        )
        print(f"10 cards: {ten:.1f} s; 100 cards: {hundred:.1f} s; {hundred / ten:.1f} x. Each adds a case to the 100.")


if __name__ == "__main__":
    main()
