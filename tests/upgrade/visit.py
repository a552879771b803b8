"""Uses the demo company through the API, with no server, and prints what it was served as JSON.

A release runs this to record its replies, and today's code runs it to be compared with them. So it imports only
what both have. The clock is set to when the data was made, so that nothing in it has expired since.
"""

import json
import sys
from datetime import datetime
from pathlib import Path

import time_machine

from memgov.cli.database import database

QUESTIONS = [
    "Which documents does an LLP provide?",
    "The merchant has no cheque book. How can they prove their bank account?",
    "When is merchant support open?",
]


def call(token, path, **body):
    from django.test import Client

    client = Client(headers={"Authorization": f"Bearer {token}", "Host": "127.0.0.1"})
    reply = client.post(f"/api/v1{path}", body, "application/json") if body else client.get(f"/api/v1{path}")
    assert reply.status_code == 200, reply.content
    return reply.json()


def pick(items, *fields):
    return sorted(([item[field] for field in fields] for item in items), key=str)


def recall(token, query, limit):
    return pick(call(token, "/recall", query=query, limit=limit)["results"], "id", "version", "text")


def read(tokens):
    """Scores and the wording of messages are not promised, so they are left out."""
    return {
        handle: {
            "entries": pick(call(token, "/entries?limit=200")["items"], "id", "version", "scope", "kind", "text"),
            "cards": pick(call(token, "/cards?limit=200")["items"], "id", "revision", "state"),
            "best answers": [recall(token, question, 1) for question in QUESTIONS],
        }
        for handle, token in tokens.items()
    }


def approve(tokens, card_id):
    from memgov.core import jobs
    from memgov.tenancy.models import Tenant

    path, approver = f"/cards/{card_id}", tokens["meera"]
    call(approver, f"{path}/approve", revision=call(approver, path)["revision"])
    jobs.run_queued(Tenant.objects.get(name="demo").id)
    ((_, _, answer),) = recall(tokens["docs-assistant"], QUESTIONS[0], 1)
    return {"state": call(approver, path)["state"], "answer": answer}


def read_through_indexes(tokens):
    """Indexes every scope as a worker indexes a large one. Only today's code calls this."""
    from memgov.core.tenant import in_tenant
    from memgov.store import embedder
    from memgov.store.models import Scope
    from memgov.store.search.building import update_index
    from memgov.tenancy.models import Tenant

    with in_tenant(tenant := Tenant.objects.get(name="demo").id):
        scopes = list(Scope.objects.values_list("id", flat=True))
    assert sum(size for scope in scopes for size in update_index(tenant, scope, embedder.current()))
    return read(tokens)


if __name__ == "__main__":
    known = json.loads(Path(sys.argv[1]).read_text())
    with time_machine.travel(datetime.fromisoformat(known["made_at"])), database():
        served = read(known["tokens"])
        assert "--indexed" not in sys.argv or read_through_indexes(known["tokens"]) == served
        print(json.dumps({"served": served, "approved": approve(known["tokens"], known["waiting_card"])}))
