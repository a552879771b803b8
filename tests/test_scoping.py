"""Over random tenants, users, agents and scopes, no route serves anything across a boundary.

Who should see what is worked out here from the fleet alone, without the product's queries.
"""

import base64
import random
import re
from dataclasses import dataclass

import pytest
from django.utils import timezone

from tests.world import World, body_of

PEOPLE, AGENTS = ["asha", "ben", "omar"], ["bot", "scribe"]
KINDS = ["fact", "episode", "handoff", "file", "skill", "triple"]


@dataclass(frozen=True)
class Reader:
    handle: str
    user: str | None
    mode: str


class RandomTenant:
    def __init__(self, chance):
        def some(of):
            return chance.sample(of, chance.randint(1, len(of) - 1))

        self.world = world = World()
        self.team = some(PEOPLE + AGENTS)
        self.agents = {
            each: {"handle": each, "owner": chance.choice(PEOPLE), "acts_for": some(PEOPLE)} for each in AGENTS
        }
        everyone, staff = (
            [*PEOPLE, *AGENTS, "leads"],
            {"writer": "publisher", "approvers": ["abe"], "rollback_owner": "abe"},
        )
        self.scopes = {
            address: {"address": address, "readers": some(everyone), "main_only": chance.random() < 0.4, **staff}
            for address in ("workflow/kyc", "shared/policy")
        } | {"board/research": {"address": "board/research", "members": [*some(everyone), "abe"]}}
        world.fleet |= {
            "teams": [{"handle": "leads", "members": self.team}],
            "agents": list(self.agents.values()),
            "scopes": list(self.scopes.values()),
        }
        world.apply()

        self.planted, self.sessions = {}, {}
        self.keepers = keepers = {f"user/{each}": each for each in PEOPLE} | {
            f"agent/{a}": self.agents[a]["owner"] for a in AGENTS
        }
        self.addresses = [*keepers, *self.scopes]
        for address in self.addresses * 2:
            marker, kind = (
                f"mark{chance.getrandbits(40):010x}",
                chance.choice(KINDS[:4] if "board" in address else KINDS),
            )
            content = {"key": f"k{len(self.planted)}", "kind": kind, "pinned": chance.random() < 0.3}
            if kind == "triple":
                content |= {
                    "kind": "fact",
                    "triple": {"subject": "person:a", "relation": "knows", "object": f"person:{marker}"},
                }
            if "board" in address and chance.random() < 0.6:
                content["audience"] = [chance.choice(self.scopes[address]["members"]), "abe"]
            if address in keepers or "board" in address:
                entry = getattr(world, keepers.get(address, "abe")).remember(address, f"{marker} note", **content)
            else:
                entry = world.seed(f"{marker} note", address, reader="abe", **content)
            self.planted[marker] = entry
        for handle, user in ((each, user) for each in AGENTS for user in (None, self.agents[each]["acts_for"][0])):
            caller, marker = getattr(world, handle).acting_for(user), f"mark{chance.getrandbits(40):010x}"
            self.sessions[marker] = (handle, user, path := caller.session())
            body_of(caller.put(f"{path}/state/k", value=marker))

    def move_on(self):
        """Retires what can be retired without a card, and gives every scope a new entry."""
        for address in self.addresses:
            if address not in self.keepers and "board" not in address:
                self.world.seed("A later note", address, reader="abe")
                continue
            keeper = getattr(self.world, self.keepers.get(address, "abe"))
            keeper.remember(address, "A later note")
            for entry in self.planted.values():
                if entry["scope"] == address and entry["kind"] != "episode":
                    body_of(keeper.delete(f"/entries/{entry['id']}?version=1"))

    def allowed(self, reader):
        names = {reader.handle, *(["leads"] if reader.handle in self.team else [])}

        def may_read(entry):
            level, _, name = entry["scope"].partition("/")
            if level == "user":
                return reader.mode == "main" and name in (reader.handle, reader.user)
            if level == "agent":
                return reader.handle in (name, self.agents[name]["owner"])
            scope = self.scopes[entry["scope"]]
            is_listed = names & set(scope.get("readers") or scope["members"]) and names & set(
                entry["audience"] or names
            )
            return is_listed and (reader.mode == "main" or not scope.get("main_only"))

        own = {
            marker
            for marker, (handle, user, _) in self.sessions.items()
            if (handle, user) == (reader.handle, reader.user)
        }
        return own | {marker for marker, entry in self.planted.items() if may_read(entry)}


def served_to(caller, tenants, chance):
    """Every marker in the replies of every route that reads, asked with the ids and names of both tenants."""
    entries = [entry for tenant in tenants for entry in tenant.planted.values()]
    sessions = [path for tenant in tenants for *_, path in tenant.sessions.values()]
    paths = ["/entries", "/journal", "/handoffs", "/files", "/skills", "/cards", "/graph?entity=person:a&depth=4"]
    paths += ["/boards/research/changes", *sessions, *(f"{each}/trace" for each in chance.sample(sessions, 2))]
    paths += [f"/entries?scope={address}" for address in tenants[0].addresses]
    for entry in chance.sample(entries, 10):
        named = {"file": "files", "handoff": "handoffs", "skill": "skills"}.get(entry["kind"])
        by_name = [f"/{named}/{entry['key']}?scope={entry['scope']}"] if named else []
        paths += by_name or [f"/entries/{entry['id']}{chance.choice(['', '/versions'])}"]
    replies = [caller.get(path) for path in paths]
    replies.append(caller.post("/recall", query="note", limit=200))
    replies += [caller.post("/context", query="note", session=each) for each in (None, chance.choice(sessions)[10:])]
    for entry in chance.sample(entries, 3):  # a write that changes nothing answers with the entry
        replies.append(caller.patch(f"/entries/{entry['id']}", version=1, key=entry["key"]))
    exports = [caller.get(f"/exports?scope={each}&layout=json") for each in chance.sample(tenants[0].addresses, 3)]
    syncs = [caller.post("/sync", scope=each, files=[]) for each in chance.sample(tenants[0].addresses, 2)]
    files = [file["content_base64"] or "" for each in exports + syncs for file in each.json().get("files", [])]
    assert {reply.status_code for reply in replies} <= {200, 403, 404}
    return set(
        re.findall("mark[0-9a-f]{10}", str([*(reply.content for reply in replies), *map(base64.b64decode, files)]))
    )


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_each_reader_is_served_all_that_is_theirs_and_nothing_else(seed):
    chance = random.Random(seed)
    tenants = [RandomTenant(chance), RandomTenant(chance)]
    for tenant in tenants:
        readers = [Reader(chance.choice(PEOPLE), None, "main"), Reader("adam", None, "main")]
        for handle, mode in zip([*AGENTS, chance.choice(AGENTS)], ["main", "main", "scheduled"], strict=True):
            readers.append(Reader(handle, chance.choice([None, *tenant.agents[handle]["acts_for"] * 2]), mode))
        recalled = []
        for reader in readers:
            caller = tenant.world.caller(reader.handle, reader.mode).acting_for(reader.user)
            assert served_to(caller, tenants, chance) == tenant.allowed(reader), reader
            recalled.append((reader, caller, set(caller.recall("note", limit=200))))

        then = timezone.now().isoformat()
        tenant.move_on()
        for reader, caller, texts in recalled:
            assert set(caller.recall("note", limit=200, as_of=then)) == texts, reader
        assert any(texts - set(caller.recall("note", limit=200)) for _, caller, texts in recalled)
