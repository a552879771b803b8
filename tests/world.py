"""The cast, and short ways to say what they do."""

import base64
import copy
import json
import secrets
from dataclasses import dataclass
from functools import cache, partial
from unittest import mock

from django.http import HttpResponse
from django.test import Client

from audit.models import Event
from memgov.celery import app as celery
from memgov.core import jobs
from memgov.core.inputs import parse
from memgov.core.models import Heartbeat, Job
from memgov.core.tenant import in_tenant
from memgov.gateway.visibility import access_scope
from memgov.interchange.fleet.apply import apply_fleet
from memgov.interchange.fleet.file import read_fleet
from memgov.notify.models import Notice
from memgov.store.actions.entries import write_versions
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add
from memgov.store.models import Scope
from memgov.store.plans import plan
from memgov.tenancy.actions.log import keep_log
from memgov.tenancy.actions.sign_in import make_link
from memgov.tenancy.actions.tokens import make_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Tenant
from tests.contract import check_call
from tests.copies import copy_tenant

KYC, SHARED, SIGNED = "workflow/kyc", "shared/policy", "workflow/signed"
CALLS, ADS = "call-preparation", "marketing"
BOARD = "board/research"
OLD = "An LLP must provide its partnership deed."
NEW = "An LLP must provide its LLP agreement."


def _scope(address, writer="publisher"):
    readers = ["bot", "ben"]
    return {"address": address, "writer": writer, "approvers": ["leads"], "rollback_owner": "rolf", "readers": readers}


FLEET = {
    "people": [
        {"handle": "asha", "name": "Asha Rao"},  # asha, abe and amir approve
        {"handle": "abe"},
        {"handle": "amir"},
        {"handle": "ben"},  # reads, and is the bot's user
        {"handle": "wanda"},  # the named writer of workflow/signed
        {"handle": "rolf"},  # the rollback owner
        {"handle": "omar"},  # owns the agents
        {"handle": "adam", "roles": ["admin"]},
        {"handle": "cora", "roles": ["compliance"]},
        {"handle": "audrey", "roles": ["auditor"]},
        {"handle": "otto"},  # the outsider
    ],
    "teams": [{"handle": "leads", "members": ["asha", "abe", "amir"]}],
    "agents": [
        {"handle": "bot", "owner": "omar", "acts_for": ["ben", "asha"]},
        {"handle": "kiosk", "owner": "omar", "acts_for": ["*"], "capabilities": ["remember_for_user"]},
        {"handle": "scribe", "owner": "omar", "acts_for": ["ben"], "capabilities": ["remember_for_user"]},
    ],
    "purposes": [CALLS, ADS],
    "scopes": [
        _scope(KYC),
        _scope(SHARED),
        _scope(SIGNED, "wanda"),
        {"address": BOARD, "members": ["bot", "scribe", "ben", "leads"]},
    ],
    "ontology": {
        "entities": ["company", "person"],
        "relations": [
            {"name": "cto", "from": "company", "to": "person", "cardinality": "one"},
            {"name": "employs", "from": "company", "to": "person"},
            {"name": "knows", "from": "person", "to": "person"},
            {"name": "city", "from": "person", "cardinality": "one"},
        ],
    },
}


def case(says, kind="corrected", question="Which document does an LLP provide?", type="icontains", **more):
    return {"kind": kind, "question": question, "assert": [{"type": type, "value": says}], **more}


def add(text, **more):
    return {"action": "add", "text": text, **more}


def replace(entry, text, **more):
    return {"action": "replace", "entry": entry["id"], "version": entry["version"], "text": text, **more}


def retire(entry):
    return {"action": "retire", "entry": entry["id"], "version": entry["version"]}


def body_of(response, status=200):
    assert response.status_code == status, response.content
    return response.json()


def refused(response, status, code):
    problem = body_of(response, status)
    assert response["Content-Type"] == "application/problem+json"
    assert problem["code"] == code, problem
    return problem


@dataclass
class Caller:
    """An API client."""

    token: str
    user: str | None = None

    def send(self, method, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.token}", **{k.replace("_", "-"): v for k, v in headers.items()}}
        if self.user:
            headers["On-Behalf-Of"] = self.user
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        reply = Client().generic(method, f"/api/v1{path}", data, "application/json", headers=headers)
        match = reply.resolver_match if reply.status_code < 300 else None
        if reply.streaming:
            reply = HttpResponse(content := reply.getvalue(), status=reply.status_code)
            reply.json = lambda: json.loads(content)
        if match:
            sent, answered = json.loads(data) if isinstance(data, str) else None, json.loads(reply.content or "null")
            check_call(match.route, method, sent, reply.status_code, answered)
        return reply

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, **body):
        return self.send("POST", path, body)

    def delete(self, path):
        return self.send("DELETE", path)

    def put(self, path, **body):
        return self.send("PUT", path, body)

    def upload(self, files, scope="agent/bot", status=200, **more):
        """Imports {path: text or bytes}, by default as entries."""
        encoded = {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}
        sent = [{"path": path, "content_base64": base64.b64encode(each).decode()} for path, each in encoded.items()]
        return body_of(self.post("/imports", **{"scope": scope, "as": "entries", "files": sent, **more}), status)

    def download(self, scope="agent/bot", layout="markdown"):
        files = body_of(self.get(f"/exports?scope={scope}&layout={layout}"))["files"]
        return {each["path"]: base64.b64decode(each["content_base64"]).decode() for each in files}

    def context(self, **asked):
        return body_of(self.post("/context", **asked))

    def session(self, use_case="support", **more):
        """Its path."""
        return f"/sessions/{body_of(self.post('/sessions', use_case=use_case, **more), 201)['id']}"

    def entry(self, entry):
        return body_of(self.get(f"/entries/{entry['id']}"))

    def patch(self, path, **body):
        return self.send("PATCH", path, body)

    def acting_for(self, user):
        return Caller(self.token, user)

    def remember(self, scope, text, **more):
        return body_of(self.post("/entries", scope=scope, text=text, **more), 201)["entry"]

    def recall(self, query="Which document does an LLP provide?", **more):
        return [hit["text"] for hit in body_of(self.post("/recall", query=query, **more))["results"]]

    def entries(self, scope=KYC):
        return body_of(self.get(f"/entries?scope={scope}&limit=200"))["items"]

    def propose(self, *changes, scope=KYC, **more):
        """With a source and, unless cases are given, a corrected case that looks for the first new text."""
        texts = [change["text"] for change in changes if "text" in change]
        cases = [case(texts[0], question=texts[0])] if texts else []
        fields = {"source": "Policy 4.2", "cases": cases, **more}
        return body_of(self.post("/cards", scope=scope, changes=list(changes), **fields), 201)

    def card(self, card):
        return body_of(self.get(f"/cards/{card['id']}"))

    def press(self, verb, card, **body):
        usual = {"reason": "Because."} if verb in ("reject", "withdraw", "rollback") else {"revision": card["revision"]}
        return self.post(f"/cards/{card['id']}/{verb}", **(usual | body))

    def approve(self, card):
        """Marks whatever it conflicts with as compatible."""
        reply = self.press("approve", card)
        conflicts = reply.json().get("entries")
        return self.press("approve", card, compatible=conflicts) if conflicts else reply

    def edit(self, card, **fields):
        return self.patch(f"/cards/{card['id']}", **{"revision": card["revision"], **fields})


@cache
def _original():
    apply_fleet(read_fleet(json.dumps({"tenant": "original", **FLEET}).encode()))
    return Tenant.objects.get(name="original").id


class World:
    """A tenant made from FLEET. `world.asha` is her API client."""

    def __init__(self):
        self.name = f"t{secrets.token_hex(6)}"
        self.fleet = {"tenant": self.name, **copy.deepcopy(FLEET)}
        self.id = copy_tenant(_original(), self.name)

    def __getattr__(self, handle):
        setattr(self, handle, self.caller(handle))
        return getattr(self, handle)

    def apply(self, **options):
        return apply_fleet(read_fleet(json.dumps(self.fleet).encode()), **options)

    def configure(self, address=KYC, **policy):
        next(scope for scope in self.fleet["scopes"] if scope["address"] == address).update(policy)
        return self.apply()

    def inside(self):
        return in_tenant(self.id)

    def principal(self, handle):
        with self.inside():
            return Principal.objects.get(handle=handle)

    def caller(self, handle, mode="main"):
        with self.inside(), mock.patch("memgov.tenancy.actions.tokens.note_wider_access"):  # nobody is told of it
            return Caller(make_token(self.principal(handle), mode, actor=Actor.process()))

    def link(self, handle):
        with self.inside():
            return f"/admin/link/{make_link(self.principal(handle), actor=Actor.process())}"

    def browser(self, handle):
        client = Client()
        assert client.get(self.link(handle)).status_code == 302
        return client

    def work(self):
        jobs.run_queued(self.id)

    def tick(self):
        """Runs every task in beat's schedule for this tenant alone, and the jobs that come of it, twice over."""
        for _ in range(2):
            self._run_schedule()
            with self.inside():
                for job in Job.objects.all():  # each is delivered twice too
                    jobs.enqueue(job.name, job.target, lane=job.lane)
            self.work()

    def _run_schedule(self):
        """The two loops over all tenants are replaced by ones that visit this tenant, and let its faults out."""

        def in_this_tenant(work):
            with self.inside():
                work()

        with (
            mock.patch("memgov.tenancy.queries.in_each_tenant", in_this_tenant),
            mock.patch("memgov.tenancy.actions.log.keep_logs", partial(keep_log, Tenant.objects.get(id=self.id))),
        ):
            for scheduled in celery.conf.beat_schedule.values():
                celery.tasks[scheduled["task"]].run(*scheduled.get("args", ()), **scheduled.get("kwargs", {}))
        Heartbeat.objects.all().delete()  # they belong to no tenant, and would tell later tests that a worker is alive

    def notices(self, handle, saying=""):
        with self.inside():
            told = Notice.objects.filter(recipient__handle=handle, message__contains=saying)
            return list(told.order_by("created_at").values_list("message", flat=True))

    def scope(self, address):
        level, _, name = address.partition("/")
        with self.inside():
            return Scope.objects.get(level=level, name=name)

    def decide(self, card, *approvers):
        """Approves it, lets the worker run, and returns the card as it then is."""
        for handle in approvers or ["asha"]:
            body_of(getattr(self, handle).approve(card))
        self.work()
        return self.asha.card(card)

    def publish(self, *changes, **more):
        card = self.decide(self.bot.propose(*changes, **more))
        if card["state"] == "ready":
            card = body_of(self.wanda.press("publish", card))
        assert card["state"] == "published", card
        return card

    def seed(self, text=OLD, scope=KYC, reader="asha", **content):
        """A live entry, put straight into the store. Its scope has no golden set."""
        with self.inside():
            locked = lock_scope(access_scope(scope, actor=Actor(self.principal(reader))).id)
            steps = plan(locked, [parse(Add, add(text, **content))])
            (entry,) = write_versions(locked, steps, actor=Actor.process("publisher"), sources=["Policy 4.2"])
        served = body_of(getattr(self, reader).get(f"/entries/{entry.id}"))
        return {name: value for name, value in served.items() if name != "manifest"}

    def consent(self, subject, purpose=CALLS, evidence="The signed form."):
        """Records a basis, and returns the fields that name it."""
        body_of(
            self.cora.post(f"/subjects/{subject}/consents", purpose=purpose, basis="consent", evidence=evidence), 201
        )
        return {"subject": subject, "purpose": purpose}

    def events(self, action=None):
        with self.inside():
            return list(Event.objects.filter(**({"action": action} if action else {})).order_by("id"))

    def count(self, action):
        with self.inside():
            return Event.objects.filter(action=action).count()
