"""Kills its own web server, worker, broker and database while clients write, approve, roll back and erase.

Usage: python -m benchmarks.chaos [KILLS]. It exits with 1 if a guarantee did not hold.
"""

import http.client
import json
import random
import signal
import sys
import threading
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg

from benchmarks.installation import BOT, Api, installation, workflow
from tests.system.server import eventually
from tests.tables import tables_with

PARTS = {"web server": "uvicorn", "worker": " worker ", "broker": "valkey-server", "database": "bin/postgres"}
SCOPE, PURPOSE, OPERATIONS, RESUMES_WITHIN, PATIENCE = "workflow/chaos", "support", 2000, 30, 120


class Record:
    """What the clients have been told, and what they have seen go wrong."""

    def __init__(self):
        self.done, self.faults = Counter(), []
        self.written, self.approved, self.erasures = {}, set(), {}
        self.barred = set()  # texts that no read may serve from now on


class Client:
    """Repeats each call, under one Idempotency-Key, until it is answered."""

    def __init__(self, port, tokens, record):
        self.apis, self.record = {handle: Api(port, token, timeout=40) for handle, token in tokens.items()}, record

    def call(self, handle, method, path, **body):
        key, deadline = {"Idempotency-Key": uuid.uuid4().hex}, time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(OSError, http.client.HTTPException):
                status, headers, content = self.apis[handle].send(method, f"/api/v1{path}", body or None, **key)
                if status < 500:
                    return status, json.loads(content)
                if status != 503 or "Retry-After" not in headers:
                    self.record.faults.append(f"{method} {path} got {status}")
            time.sleep(0.2)
        raise TimeoutError(path)

    def ok(self, *arguments, **body):
        status, reply = self.call(*arguments, **body)
        assert status < 300, reply
        return reply

    def read(self, text, **more):
        barred = text in self.record.barred
        served = [hit["text"] for hit in self.ok("bot", "POST", "/recall", query=text, **more)["results"]]
        if (barred and text in served) or any(each.startswith("unapproved") for each in served):
            self.record.faults.append(f"a read for {text} was served what it must not be")
        self.record.done["reads"] += 1
        return text in served

    def write(self):
        text = fresh("note")
        self.record.written[self.ok("bot", "POST", "/entries", scope="agent/bot", text=text)["entry"]["id"]] = text
        self.record.done["writes"] += 1
        if not self.read(text):
            self.record.faults.append(f"{text} was not served after it was written")

    def propose(self, text):
        self.record.done["proposals"] += 1
        return self.ok("bot", "POST", "/cards", scope=SCOPE, changes=[{"action": "add", "text": text}])["id"]

    def leave_unapproved(self):
        self.propose(text := fresh("unapproved"))
        self.read(text)

    def approve(self, card):
        path, compatible = f"/cards/{card}/approve", []
        while (reply := self.call("approver", "POST", path, revision=1, compatible=compatible))[0] == 409:
            compatible += reply[1].get("entries", [])
        assert reply[0] == 200, reply
        self.record.approved.add(card)
        self.record.done["approvals"] += 1

    def publish(self):
        card = self.propose(text := fresh("rule"))

        def is_decided():
            """A card is open at first, and again if the worker finds a conflict that its approver did not see."""
            if (state := self.ok("approver", "GET", f"/cards/{card}")["state"]) == "open":
                self.approve(card)
            return state not in ("open", "approved") or time.sleep(0.2)

        eventually(is_decided, PATIENCE)
        return card, text

    def roll_back(self):
        card, text = self.publish()
        self.ok("owner", "POST", f"/cards/{card}/rollback", reason="Wrong.")
        self.record.barred.add(text)
        self.record.done["rollbacks"] += 1
        self.read(text)

    def erase(self):
        about, text = {"subject": uuid.uuid4().hex, "purpose": PURPOSE}, fresh("erased")
        self.ok(
            "owner", "POST", f"/subjects/{about['subject']}/consents", purpose=PURPOSE, basis="consent", evidence=text
        )
        self.ok("bot", "POST", "/entries", scope="agent/bot", text=text, **about)
        self.read(text, **about)
        self.record.erasures[self.ok("owner", "POST", "/erasures", subject=about["subject"])["id"]] = text
        self.record.barred.add(text)
        self.record.done["erasures"] += 1
        self.read(text, **about)

    def run(self, mix, chance, stop):
        while not stop.wait(0.15):
            chance.choice(mix)(self)


def fresh(word):
    return f"{word}mark " + " ".join("".join(random.choices("bcdfghklmnprstvz", k=7)) for _ in range(3))


def kill(server, part, prober):
    """With the supervisor held, so that the part stays down while callers are looked at. Returns seconds to resume."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        server.kill_child(PARTS[part])
        time.sleep(0.5)
        if part in ("database", "broker"):
            body = {"scope": SCOPE, "changes": [{"action": "add", "text": fresh("unapproved")}]}  # which queues a job
            status, headers, _ = prober.apis["bot"].send("POST", "/api/v1/cards", body)
            if (status, "Retry-After" in headers) != ((503, True) if part == "database" else (201, False)):
                prober.record.faults.append(f"with the {part} down, a write got {status}")
    finally:
        server.process.send_signal(signal.SIGCONT)
    start = time.monotonic()
    prober.publish()
    return time.monotonic() - start


def check(server, client, record):
    for erasure in record.erasures:
        eventually(lambda at=f"/erasures/{erasure}": client.ok("owner", "GET", at)["state"] == "destroyed", PATIENCE)
    with psycopg.connect(server.output("db", "url", "--owner"), autocommit=True) as sql:
        notes = dict(sql.execute("SELECT id::text, text FROM store_entry WHERE text LIKE 'notemark%' AND NOT retired"))
        receipts = Counter(
            each for (each,) in sql.execute("SELECT card_id::text FROM corrections_receipt WHERE reverts_id IS NULL")
        )
        events = Counter(
            each for (each,) in sql.execute("SELECT target_id::text FROM audit_event WHERE action = 'card.published'")
        )
        holds = {
            "every acknowledged write is there, once": notes == record.written,
            "every approved card was published once, and no other": receipts == events == Counter(record.approved),
            "nothing erased is in any table": not tables_with("erasedmark", sql),
            "no job is dead": not sql.execute("SELECT FROM core_job WHERE state = 'dead'").rowcount,
            "the log verifies": server.run("audit", "export", "bench", "log").returncode == 0,
        }
    record.faults += [f"it is not so that {claim}" for claim, is_so in holds.items() if not is_so]


def main(kills=52):
    fleet = {"agents": [BOT], "purposes": [PURPOSE], "scopes": [workflow("chaos", require=[])]}
    with installation(**fleet) as server, ThreadPoolExecutor() as pool:
        record, stop, chance, resumed = Record(), threading.Event(), random.Random(1), defaultdict(list)
        tokens = {handle: server.output("token", f"bench/{handle}") for handle in ("bot", "owner", "approver")}
        prober = Client(server.port, tokens, record)
        mixes = [
            [Client.write] * 8 + [Client.erase, Client.leave_unapproved],
            [Client.write],
            [Client.publish, Client.roll_back],
        ]
        working = [
            pool.submit(Client(server.port, tokens, record).run, mix, random.Random(n), stop)
            for n, mix in enumerate(mixes)
        ]
        try:
            for part in chance.sample(list(PARTS) * (int(kills) // len(PARTS)), int(kills) // len(PARTS) * len(PARTS)):
                time.sleep(chance.uniform(0.2, 1.5))
                resumed[part].append(kill(server, part, prober))
            eventually(
                lambda: record.done.total() >= OPERATIONS * int(kills) / 52 or any(each.done() for each in working), 300
            )
        finally:
            stop.set()
        for each in working:
            each.result()
        check(server, prober, record)
    print(f"{record.done.total():,} operations: {dict(record.done)}")
    for part, times in resumed.items():
        print(f"{part}: {len(times)} kills; a new card was published within {max(times):.1f} s")
        record.faults += [f"work took {max(times):.0f} s to resume after the {part}"] * (max(times) > RESUMES_WITHIN)
    print("\n".join(record.faults) or "Every guarantee held.")
    return bool(record.faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
