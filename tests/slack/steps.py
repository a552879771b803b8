from memgov.slack.actions import connect_slack
from memgov.slack.sending import queue_slack_messages
from memgov.tenancy.actor import Actor
from tests.world import NEW, add


def connect(world, *text_from, **more):
    with world.inside():
        connect_slack(text_from, actor=Actor.process(), **more)


def catch_up(world):
    """Lets the worker finish, then has beat look for messages to send."""
    world.work()
    with world.inside():
        queue_slack_messages()
    world.work()


def sent(world, *changes, by="bot", **more):
    card = getattr(world, by).propose(*(changes or [add(NEW)]), **more)
    catch_up(world)
    return card


def state_of(world, card):
    catch_up(world)
    return world.asha.card(card)["state"]
