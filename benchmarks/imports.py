"""How long a workspace of 1,200 lines takes to import, and then to sync with nothing to do.

Usage: .venv/bin/python benchmarks/imports.py
"""

import base64
import random
import time

from harness import scratch_tenant

WORDS = [
    "merchant",
    "invoice",
    "refund",
    "ledger",
    "queue",
    "export",
    "region",
    "deed",
    "licence",
    "portal",
    "review",
    "weekly",
    "limit",
    "approve",
    "branch",
    "payout",
    "settlement",
    "dispute",
    "signatory",
    "address",
    "renewal",
    "audit",
    "summary",
    "holiday",
    "backlog",
    "courier",
    "archive",
    "threshold",
]


def memory_file(chance):
    def sentence():
        return f"The {' '.join(chance.choices(WORDS, k=chance.randint(6, 18)))} is number {chance.randrange(999)}."

    return "".join(f"## Topic {n}\n\n" + "".join(f"- {sentence()}\n" for _ in range(27)) + "\n" for n in range(40))


def main():
    text = memory_file(random.Random(1))
    files = [{"path": "MEMORY.md", "content_base64": base64.b64encode(text.encode()).decode()}]
    scope = {"address": "workflow/w", "writer": "publisher", "approvers": ["owner"], "rollback_owner": "owner"}
    with scratch_tenant(scopes=[scope]) as client_of:
        post = client_of("owner")
        print(f"{text.count(chr(10)):,} lines")
        for what, path, address in (
            ("Import, live and searchable", "/imports", "user/owner"),
            ("The same again", "/imports", "user/owner"),
            ("Sync", "/sync", "user/owner"),
            ("Import as a card", "/imports", "workflow/w"),
        ):
            start = time.perf_counter()
            reply = post(path, scope=address, files=files)
            print(f"{what}: {time.perf_counter() - start:.1f} s, {reply.get('added', 0):,} added")


if __name__ == "__main__":
    main()
