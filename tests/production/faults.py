"""Breaks the production layout while clients work, and then checks what they were promised."""

import os
import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
import redis

from tests.peer import serving
from tests.production.layout import production
from tests.production.load import DESK, FEES, MIXES, PATIENCE, PURPOSE, RULES, Client, Record, fee, fresh, handbook
from tests.system.server import eventually
from tests.tables import tables_with

KINDS = ("web", "worker", "beat", "broker", "database")
STALLED = ("workflow/http", "workflow/model")


def fleet(peer):
    rules = {"writer": "publisher", "approvers": ["approver"], "rollback_owner": "owner", "readers": ["bot"]}
    scopes = [{"address": address, "require": [], **rules} for address in (RULES, DESK, *STALLED)]
    scopes[2]["replay"] = {"runner": "http", "url": f"{peer.url}/agent", "timeout": 2}
    scopes[3]["replay"] = {"runner": "model", "url": f"{peer.url}/model", "model": "any", "timeout": 2}
    people = [{"handle": "owner", "roles": ["compliance", "auditor"]}, {"handle": "approver"}]
    agents = [{"handle": "bot", "owner": "owner"}]
    return {"tenant": "acme", "people": people, "agents": agents, "purposes": [PURPOSE], "scopes": scopes}


class Trial:
    def __init__(self, layout, peer, seed):
        self.layout, self.peer, self.chance, self.record = layout, peer, random.Random(seed), Record()
        self.kills, self.in_flight, self.recovery = Counter(), Counter(), {}
        layout.apply(**fleet(peer))
        handles = ("bot", "owner", "approver")
        tokens = ThreadPoolExecutor().map(lambda handle: layout.output("token", f"acme/{handle}"), handles)
        self.tokens = dict(zip(handles, tokens, strict=True))
        self.prober = prober = Client(layout, self.tokens, self.record)
        prober.see_through(prober.propose(*(fee(*each) for each in FEES.items()), scope=DESK))
        for scope in (RULES, DESK):
            self.record.source = prober.ok(
                "approver", "POST", "/sources", name=scope, scopes=[scope], file=handbook(1)
            )["id"]
        layout.output("audit", "export", "acme", "before")

    def kill_at_random(self, count):
        """Kills each kind of part equally often, without waiting for the others to recover."""
        kinds = KINDS * (count // len(KINDS))
        # Of a pair, the younger is chosen three times in four, so that the other lives to be deep in work.
        deck = [(kind, self.chance.choice((max, max, max, min))) for kind in self.chance.sample(kinds, len(kinds))]
        while deck:
            time.sleep(self.chance.uniform(0.3, 1.5))
            # A kill counts only if the part has finished starting, so one that has not gives its turn to the next.
            turn = eventually(lambda: next((each for each in deck[:4] if self._is_ready(*each)), None), PATIENCE)
            with suppress(psycopg.OperationalError), self.layout.sql() as sql:
                running = "SELECT DISTINCT name FROM core_job WHERE state = 'running' AND due_at > now()"
                self.in_flight.update(job for (job,) in sql.execute(running))
            self.layout.kill(self._one_of(*turn))
            deck.remove(turn)
            self.kills[turn[0]] += 1

    def _one_of(self, kind, by_start=min):
        return by_start((name for name in self.layout.parts if name.startswith(kind)), key=self.layout.started.get)

    def _is_ready(self, kind, by_start):
        return self.layout.is_serving(self._one_of(kind, by_start))

    def _wait_until_whole(self):
        eventually(lambda: all(map(self.layout.is_serving, self.layout.parts.keys() - {"proxy"})), PATIENCE)

    def measure(self, name, fault):
        """From a whole installation, times a new card from the fault to its publication."""
        self._wait_until_whole()
        with fault():
            start = time.monotonic()
            self.prober.publish()
            self.recovery[name] = time.monotonic() - start

    def single_faults(self):
        faults = {"every database connection is dropped": self.drop_connections}
        faults |= {"the broker loses its queue": self.lose_queue, "an agent and a model stall": self.stall}
        return faults | ({"the disk is full, and is then freed": self.fill_disk} if self.layout.disk.is_mount() else {})

    @contextmanager
    def killed(self, kind):
        self.layout.kill(self._one_of(kind))
        yield

    @contextmanager
    def drop_connections(self):
        with self.layout.sql("postgres") as sql:
            dropping = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'memgov_app'"
            assert sql.execute(dropping).rowcount
        yield

    @contextmanager
    def lose_queue(self):
        """The workers are down while a card is approved, so that its job is in the queue when that is emptied."""
        self.layout.held |= (workers := {"worker 1", "worker 2"})
        for name in workers:
            self.layout.kill(name)
        self.prober.approve(card := self.prober.propose(fresh("rule")))
        assert self.layout.metric("jobs_queued", "acme")
        url, authority = self.layout.environment["CELERY_BROKER_URL"], str(self.layout.folder / "tls.crt")
        with redis.from_url(url, ssl_ca_certs=authority) as broker:
            assert broker.llen("memgov")
            broker.flushall()
        self.layout.held.clear()
        yield
        self.prober.see_through(card)

    @contextmanager
    def fill_disk(self):
        ballast, refused, said = self.layout.disk / "ballast", self.record.statuses[503], self._times_full()
        with ballast.open("wb", buffering=0) as file:

            def is_felt():
                with suppress(OSError):  # again each time, since PostgreSQL frees a little now and then
                    os.posix_fallocate(file.fileno(), file.seek(0, os.SEEK_END), shutil.disk_usage(ballast).free)
                return self._times_full() >= said + 5 and self.record.statuses[503] >= refused + 5

            eventually(is_felt, PATIENCE)
        ballast.unlink()
        yield

    def _times_full(self):
        return self.layout.log_of("database").count("No space left on device")

    @contextmanager
    def stall(self):
        answering, asked = threading.Event(), len(self.peer.calls)

        def answer(call):
            answering.wait(PATIENCE)
            if "messages" in call:
                return {"choices": [{"message": {"content": call["messages"][0]["content"]}}]}
            return {"answer": call["context"] or "Nothing."}

        self.peer.reply, cards = answer, {}
        for scope in STALLED:
            text = fresh("rule")
            case = {"kind": "corrected", "question": text, "assert": [{"type": "contains", "value": text}]}
            cards[card := self.prober.propose(text, scope=scope, cases=[case])] = text
            self.prober.approve(card)
        eventually(lambda: len(set(calls := [each[0] for each in self.peer.calls[asked:]])) == 2 and len(calls) > 4)
        yield
        self.prober.wait(lambda: {self.prober.state_of(card) for card in cards} == {"failed"})
        self.record.faults += [f"{text} was served with no replay" for text in cards.values() if self.prober.read(text)]
        answering.set()
        for card in cards:
            self.prober.see_through(card)

    def check(self):
        layout, record = self.layout, self.record
        self._wait_until_whole()
        with layout.sql() as sql:

            def column(query):
                return Counter(each for (each,) in sql.execute(query))

            patience = PATIENCE + len(record.written)  # each note waits for its check, which takes about half a second
            eventually(lambda: not column("SELECT name FROM core_job WHERE state <> 'dead'"), patience)
            notes = "SELECT id::text, text FROM store_entry WHERE text LIKE 'notemark%' AND NOT retired"
            receipts = "SELECT card_id::text FROM corrections_receipt WHERE reverts_id IS NULL"
            events = "SELECT target_id::text FROM audit_event WHERE action = 'card.published'"
            published = dict(sql.execute(receipts.replace(" FROM", ", created_at FROM")))
            read = "SELECT id::text FROM corrections_correction WHERE state <> 'received' AND text LIKE 'no, %'"
            editions = column("SELECT source_id::text FROM corrections_edition")
            destroyed = column("SELECT id::text FROM privacy_erasure WHERE state = 'destroyed'")
            self.dead = column("SELECT name FROM core_job WHERE state = 'dead'")
            record.done["notes held back"] = column("SELECT action FROM audit_event")["entry.held_back"]
            layout.output("audit", "export", "acme", "after")
            verified = layout.run("audit", "verify", "after", "--checkpoint", "before/checkpoint.json")
            holds = {
                "every acknowledged write is there, once": dict(sql.execute(notes)) == record.written,
                "every correction was read, once": column(read) == Counter(record.corrections),
                "every edition is there, once": editions[record.source] == record.editions,
                "every approved card was published once, and no other": (
                    column(receipts) == column(events) == Counter(record.approved)
                ),
                "no card was published early": all(published[card] >= at for card, at in record.scheduled.items()),
                "every erasure finished": destroyed.keys() == record.erasures.keys(),
                "nothing erased is in any table": not tables_with("erasedmark", sql),
                "no log quotes memory": not any("mark " in layout.log_of(name) for name in layout.parts),
                "the log verifies": verified.returncode == 0,
            }
        record.faults += [f"it is not so that {claim}" for claim, is_so in holds.items() if not is_so]


@contextmanager
def under_load(seed):
    """Yields a trial whose clients are at work. Afterwards `record.faults` lists each promise that was broken."""
    with serving() as peer, production(small_disk=True, MEMGOV_OUTBOUND_ALLOW="127.0.0.1") as layout:
        trial, stop = Trial(layout, peer, seed), threading.Event()
        with ThreadPoolExecutor(len(MIXES)) as pool:
            clients = [Client(layout, trial.tokens, trial.record, seed + number) for number in range(len(MIXES))]
            for client, mix in zip(clients, MIXES, strict=True):
                pool.submit(client.run, mix, stop)
            try:
                yield trial
            finally:
                stop.set()
        trial.check()
