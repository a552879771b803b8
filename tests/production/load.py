"""Clients that work through the proxy while things fail, and a record of all that they were told."""

import base64
import http.client
import json
import random
import time
import traceback
import uuid
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from tests.system.server import eventually

RULES, DESK, PURPOSE, PATIENCE = "workflow/rules", "workflow/desk", "support", 600
FEES = {"parking": 12, "locker": 8, "laundry": 15, "courier": 30, "printing": 4}


def fee(name, euros):
    return f"The {name} fee is {euros} euros."


def handbook(edition):
    text = "\n\n".join([*(fee(*each) for each in FEES.items()), f"This is edition {edition}."])
    return {"path": "handbook.md", "content_base64": base64.b64encode(text.encode()).decode()}


def fresh(word):
    return f"{word}mark " + " ".join("".join(random.choices("bcdfghklmnprstvz", k=7)) for _ in range(3))


class Record:
    def __init__(self):
        self.done, self.statuses, self.faults = Counter(), Counter(), []
        self.written, self.approved, self.erasures, self.corrections = {}, set(), {}, set()
        self.scheduled, self.source, self.editions = {}, None, 1
        self.barred = set()  # texts that no read may serve from now on


class Client:
    """Repeats each call, under one Idempotency-Key, until it is answered."""

    def __init__(self, layout, tokens, record, seed=0):
        self.apis = {handle: layout.client(token, timeout=60) for handle, token in tokens.items()}
        self.record, self.chance = record, random.Random(seed)

    def call(self, handle, method, path, **body):
        key, deadline = {"Idempotency-Key": uuid.uuid4().hex}, time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(OSError, http.client.HTTPException):
                status, headers, content = self.apis[handle].send(method, f"/api/v1{path}", body or None, **key)
                self.record.statuses[status] += 1
                if status < 500:
                    return status, json.loads(content)
                if status != 502 and (status != 503 or "Retry-After" not in headers):  # 502 is the proxy's
                    self.record.faults.append(f"{method} {path} got {status}")
            time.sleep(0.3)
        raise TimeoutError(path)

    def ok(self, *arguments, **body):
        status, reply = self.call(*arguments, **body)
        assert status < 300, (arguments, reply)
        return reply

    def wait(self, check):
        return eventually(lambda: check() or time.sleep(0.7), PATIENCE)

    def read(self, text, **more):
        barred = text in self.record.barred
        served = [hit["text"] for hit in self.ok("bot", "POST", "/recall", query=text, **more)["results"]]
        if (barred and text in served) or any(each.startswith("unapproved") for each in served):
            self.record.faults.append(f"a read for {text} was served what it must not be")
        self.record.done["reads"] += 1
        return text in served

    def write(self):
        text = f"notemark A parcel was left at the gate, with the label {fresh('').split()[1]}."
        entry = self.ok("bot", "POST", "/entries", scope="agent/bot", text=text)["entry"]["id"]
        self.record.written[entry] = text
        self.record.done["writes"] += 1
        # The model now and then takes one random text to contradict another, and the note is then held back.
        if not self.read(text) and not self.ok("owner", "GET", f"/entries/{entry}")["quarantined"]:
            self.record.faults.append(f"{text} was not served after it was written")

    def propose(self, *texts, scope=RULES, **more):
        self.record.done["proposals"] += 1
        changes = [{"action": "add", "text": text} for text in texts]
        return self.ok("bot", "POST", "/cards", scope=scope, changes=changes, **more)["id"]

    def leave_unapproved(self):
        card = self.propose(text := fresh("unapproved"))
        self.read(text)
        self.ok("bot", "POST", f"/cards/{card}/withdraw", reason="Not needed.")

    def state_of(self, card):
        return self.ok("approver", "GET", f"/cards/{card}")["state"]

    def approve(self, card):
        body = {"revision": 1, "compatible": [], "override": "The handbook is behind."}
        while (reply := self.call("approver", "POST", f"/cards/{card}/approve", **body))[0] == 409:
            assert reply[1]["code"] in ("conflict_unresolved", "related_incomplete"), reply
            body["compatible"] += reply[1].get("entries", [])
        assert reply[0] == 200, reply
        self.record.approved.add(card)
        self.record.done["approvals"] += 1

    def see_through(self, card, until=("published",)):
        """Does as an approver would: a card is open again if the worker finds something that they did not see."""

        def is_there():
            if (state := self.state_of(card)) == "open":
                self.approve(card)
            elif state == "failed":
                self.ok("approver", "POST", f"/cards/{card}/replay", revision=1)
                self.record.done["failed cards replayed"] += 1
            return state in until

        self.wait(is_there)

    def publish(self):
        self.see_through(card := self.propose(text := fresh("rule")))
        if not self.read(text):
            self.record.faults.append(f"{text} was not served after it was published")
        return card, text

    def schedule(self):
        start, text = datetime.now(UTC) + timedelta(seconds=25), fresh("rule")
        self.record.scheduled[card := self.propose(text, publish_at=start.isoformat())] = start
        self.see_through(card, until=("ready", "published"))
        if self.read(text) and datetime.now(UTC) < start:
            self.record.faults.append(f"{text} was served before its time")
        self.see_through(card)
        self.record.done["scheduled cards"] += 1

    def roll_back(self):
        card, text = self.publish()
        self.ok("owner", "POST", f"/cards/{card}/rollback", reason="Wrong.")
        self.record.barred.add(text)
        self.record.done["rollbacks"] += 1
        self.read(text)

    def correct(self):
        name = self.chance.choice(list(FEES))
        text = f"no, the {name} fee is {100 + len(self.record.corrections)} euros now, not {FEES[name]}"
        made = self.ok("bot", "POST", "/corrections", text=text, question=f"What is the {name} fee?", scope=DESK)["id"]
        self.record.corrections.add(made)
        self.wait(lambda: self.ok("bot", "GET", f"/corrections/{made}")["state"] != "received")
        if card := self.ok("bot", "GET", f"/corrections/{made}")["card"]:
            self.wait(lambda: self.ok("approver", "GET", f"/cards/{card}")["verdict"])
            self.ok("approver", "POST", f"/cards/{card}/reject", reason="The handbook is right.")
        self.record.done["corrections drafted" if card else "corrections left to a person"] += 1

    def add_edition(self):
        path = f"/sources/{self.record.source}"
        self.ok("approver", "POST", f"{path}/editions", file=handbook(self.record.editions + 1))
        self.record.editions += 1
        self.wait(lambda: self.ok("approver", "GET", path)["state"] != "processing")
        self.record.done["editions"] += 1

    def erase(self):
        about, text = {"subject": uuid.uuid4().hex, "purpose": PURPOSE}, fresh("erased")
        basis = {"purpose": PURPOSE, "basis": "consent", "evidence": text}
        self.ok("owner", "POST", f"/subjects/{about['subject']}/consents", **basis)
        self.ok("bot", "POST", "/entries", scope="agent/bot", text=text, **about)
        self.read(text, **about)
        self.record.erasures[self.ok("owner", "POST", "/erasures", subject=about["subject"])["id"]] = text
        self.record.barred.add(text)
        self.record.done["erasures"] += 1
        self.read(text, **about)

    def run(self, mix, stop):
        while not stop.wait(0.5):
            try:
                self.chance.choice(mix)(self)
            except Exception:
                self.record.faults.append(traceback.format_exc())


MIXES = [
    [Client.write] * 12 + [Client.erase, Client.leave_unapproved],
    [Client.publish, Client.roll_back],
    [Client.schedule],
    [Client.correct] * 4 + [Client.add_edition],
]
