"""A small handbook, and short ways to put it on file."""

import base64

from tests.world import KYC, body_of

HANDBOOK = """# Support handbook

## Refunds

Customers can get a refund within 30 days of purchase. Refunds go only to the original payment method.

Kayaks carry a 15% restocking fee unless they arrived damaged.

## Security

Password reset links expire after 15 minutes. Never ask a customer for their password.

## Plans

| Plan | Price | Storage |
|---|---|---|
| Starter | $9 | 20 GB |
| Team | $18 | 250 GB |
"""
TRUE = "A refund is available for 30 days after buying."
WRONG = "Customers can get a refund within 90 days of purchase."
INVENTED = "Students get a free hoodie with every order."


def file_of(content, path="handbook.md"):
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
    return {"path": path, "content_base64": encoded}


def add_source(world, content=HANDBOOK, *, by="adam", scopes=(KYC,), name="Handbook", path="handbook.md"):
    """Adds it, lets the worker run, and returns the source as it then is."""
    caller = getattr(world, by)
    source = body_of(caller.post("/sources", name=name, scopes=list(scopes), file=file_of(content, path)), 201)
    world.work()
    return body_of(caller.get(f"/sources/{source['id']}"))


def add_edition(world, source, content, *, by="adam"):
    body_of(getattr(world, by).post(f"/sources/{source['id']}/editions", file=file_of(content)), 201)
    world.work()


def checked(world, *changes, by="bot", **more):
    """Proposes a card, lets the worker run, and returns the card as an approver sees it."""
    card = getattr(world, by).propose(*changes, **more)
    world.work()
    return world.asha.card(card)


def check_of(card, name="source"):
    return next(each for each in card["checks"] if each["name"] == name)
