"""Whatever is done to cards, in whatever order, the rules of their life hold."""

from collections import defaultdict
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from corrections.models import Receipt
from memgov.store.models import Entry
from tests.world import KYC, SIGNED, World, add, case, replace

WORDS = st.sampled_from(["alpha", "beta", "gamma"])


class CardLife(RuleBasedStateMachine):
    """It keeps its own account of who approved and who wrote each revision, from the replies alone."""

    cards = Bundle("cards")

    @initialize(quorum=st.sampled_from([1, 2]), scope=st.sampled_from([KYC, SIGNED]))
    def start(self, quorum, scope):
        self.world, self.quorum, self.scope, self.numbers = World(), quorum, scope, count()
        self.world.configure(scope, quorum=quorum)
        self.live = {self.world.seed("The first rule.", scope)["id"]: "The first rule."}
        self.authors, self.approvals, self.receipts = {}, defaultdict(set), {}

    def wording(self, word, passes):
        text = f"Rule {next(self.numbers)} is {word}."
        return text, [case(text if passes else "never said", question=text)]

    @rule(
        target=cards,
        by=st.sampled_from(["bot", "bot", "asha"]),
        word=WORDS,
        replaces=st.booleans(),
        passes=st.sampled_from([True, True, False]),
    )
    def propose(self, by, word, replaces, passes):
        (text, cases), entries = self.wording(word, passes), self.world.bot.entries(self.scope)
        change = replace(entries[0], text) if replaces else add(text)
        card = getattr(self.world, by).propose(change, scope=self.scope, cases=cases)
        self.authors[card["id"]] = {by}
        return card

    def press(self, who, verb, card):
        caller, card = getattr(self.world, who), self.world.asha.card(card)
        reply = caller.approve(card) if verb == "approve" else caller.press(verb, card)
        assert reply.status_code in (200, 403, 404, 409), reply.content
        return card, reply.status_code == 200

    @rule(
        card=cards,
        who=st.lists(st.sampled_from(["asha", "abe", "amir", "bot", "adam"]), min_size=1, max_size=4),
        works=st.booleans(),
    )
    def approve(self, card, who, works):
        for handle in who:
            seen, done = self.press(handle, "approve", card)
            may = handle in {"asha", "abe", "amir"} - self.authors[card["id"]]
            assert done == (may and seen["state"] == "open")
            self.approvals[card["id"], seen["revision"]] |= {handle} if done else set()
        if works:
            self.work()
            self.press("wanda", "publish", card)

    @rule(card=cards, who=st.sampled_from(["bot", "abe"]), word=WORDS)
    def reword(self, card, who, word):
        card, (text, cases) = self.world.asha.card(card), self.wording(word, True)
        reply = getattr(self.world, who).edit(card, changes=[add(text)], cases=cases)
        if reply.status_code == 200:
            assert (reply.json()["revision"], reply.json()["approvals"]) == (card["revision"] + 1, [])
            self.authors[card["id"]].add(who)

    @rule(
        card=cards,
        step=st.sampled_from(
            [
                ("asha", "reject"),
                ("bot", "withdraw"),
                ("asha", "reopen"),
                ("asha", "replay"),
                ("rolf", "rollback"),
                ("wanda", "publish"),
            ]
        ),
    )
    def decide(self, card, step):
        self.press(*step, card)

    @rule(card=cards, verb=st.sampled_from(["publish", "rollback", "reject", "reopen"]))
    def an_agent_decides_nothing(self, card, verb):
        assert not self.press("bot", verb, card)[1]

    @rule()
    def work(self):
        self.world.work()

    @invariant()
    def what_is_served_is_what_sound_receipts_add_up_to(self):
        with self.world.inside():
            for receipt in Receipt.objects.exclude(id__in=self.receipts).order_by("head"):
                self.receipts[receipt.id] = dict(self.live)
                (self.rolled_back if receipt.reverts_id else self.published)(receipt)
            versions = defaultdict(list)
            for entry_id, version in Entry.history.order_by("version").values_list("id", "version"):
                versions[entry_id].append(version)
        assert all(each == list(range(1, len(each) + 1)) for each in versions.values())
        assert sorted(self.world.bot.recall("rule", limit=200)) == sorted(self.live.values())

    def published(self, receipt):
        card, approvers = str(receipt.card_id), set(receipt.approvers)
        assert len(approvers) >= self.quorum
        assert approvers <= self.approvals[card, receipt.revision.number] - self.authors[card]
        assert (receipt.replay.verdict, receipt.replay.revision) == ("pass", receipt.revision)
        assert receipt.replay.heads == {str(receipt.scope_id): receipt.head - 1}
        assert receipt.writer.handle == ("wanda" if self.scope == SIGNED else "publisher")
        self.live[receipt.versions[0]["entry"]] = receipt.revision.changes[0]["text"]
        REACHED.add("published")

    def rolled_back(self, receipt):
        entry = receipt.versions[0]["entry"]
        del self.live[entry]
        self.live |= {each: text for each, text in self.receipts[receipt.reverts_id].items() if each == entry}
        REACHED.add("rolled back")


REACHED = set()


@pytest.mark.slow
def test_the_rules_hold_in_any_order():
    run_state_machine_as_test(CardLife, settings=settings(max_examples=25, stateful_step_count=25))
    assert {"published", "rolled back"} == REACHED
