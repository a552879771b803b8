"""A card of workflow/signed in each state that a button needs."""

from itertools import count

from tests.world import SIGNED, add, body_of, case

_numbers = count(1)


def open_card(world, proposer=None, **evidence):
    return (proposer or world.bot).propose(add(f"Rule {next(_numbers)}."), scope=SIGNED, **evidence)


def failed(world, proposer=None):
    return world.decide(open_card(world, proposer, cases=[case("never said")]))


def ready(world, proposer=None):
    return world.decide(open_card(world, proposer))


def published(world, proposer=None):
    return body_of(world.wanda.press("publish", ready(world, proposer)))


def rejected(world, proposer=None):
    return body_of(world.asha.press("reject", open_card(world, proposer)))
