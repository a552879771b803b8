from tests.world import KYC, NEW, add, body_of, case, refused, replace

VIM = "User prefers Vim"


def again(caller, text=VIM, status=200, **more):
    return body_of(caller.post("/cards", **{"scope": KYC, "changes": [add(text)], **more}), status)


def test_repeats_are_one_card_with_a_count_and_a_rejection_sticks(acme):
    card = acme.bot.propose(add(VIM))
    for text in (" user  PREFERS\nvim ", VIM.lower()):
        reply = again(acme.bot, text)
    assert reply.items() >= {"id": card["id"], "state": "open", "submissions": 3, "reason": None}.items()
    assert body_of(acme.bot.post("/entries", scope=KYC, text=VIM, kind="fact"), 202)["card"]["id"] == card["id"]
    body_of(acme.asha.press("reject", card, reason="Invented."))
    for caller in (acme.bot, acme.abe):
        assert (
            again(caller, source="A new source").items()
            >= {"id": card["id"], "state": "rejected", "reason": "Invented."}.items()
        )
    assert "is rejected" in body_of(acme.bot.post("/entries", scope=KYC, text=VIM), 202)["notice"]
    acme.work()
    assert (acme.bot.entries(), len(body_of(acme.asha.get("/cards"))["items"])) == ([], 1)


def test_a_repeat_keeps_the_revision_and_approvals_and_attaches_its_evidence_once(acme):
    acme.configure(quorum=2)
    card = acme.decide(acme.bot.propose(add(VIM)))
    for _ in range(2):
        again(acme.ben, source="A ticket")
    again(acme.ben, source="Policy 4.2")
    after = acme.asha.card(card)
    assert (after["revision"], after["approvals"], after["source"]) == (1, ["asha"], "Policy 4.2")
    assert after["attached"] == [{"proposer": "ben", "source": "A ticket"}]


def test_new_evidence_completes_an_incomplete_card(acme):
    card = acme.bot.propose(add(VIM), source=None, cases=[])
    assert again(acme.bot, source="A ticket")["state"] == "incomplete"
    assert again(acme.asha, cases=[case("Vim", question=VIM)])["state"] == "open"
    assert acme.decide(acme.asha.card(card))["state"] == "published"


def test_an_approvers_repeat_promotes_nothing_even_in_a_team_of_one(acme):
    acme.configure(self_approval=True)
    acme.bot.propose(add(VIM), source=None)
    assert again(acme.asha, source="Me")["state"] == "open"


def test_a_repeater_follows_the_card_but_not_the_first_proposers_words(acme):
    card = acme.bot.acting_for("asha").propose(add(VIM), correction="Asha told me in private.")
    again(acme.ben)
    seen = acme.ben.card(card)
    assert (seen["state"], seen["withheld"], seen["correction"], seen["proposed_for"]) == ("open", True, None, None)
    refused(acme.ben.press("withdraw", card), 404, "not_found")


def test_another_scope_other_content_or_a_withdrawn_card_is_no_repeat(acme):
    card = acme.bot.propose(add(VIM))
    again(acme.bot, scope="workflow/signed", status=201)
    again(acme.bot, changes=[add(VIM, kind="rule")], status=201)
    body_of(acme.bot.press("withdraw", card))
    again(acme.bot, status=201)


def test_a_rolled_back_change_is_a_repeat_at_its_new_version_and_a_stale_one_is_not(acme):
    entry = acme.seed()
    stale = acme.bot.propose(replace(entry, VIM))
    card = acme.publish(replace(entry, NEW))
    body_of(acme.rolf.press("rollback", card))
    now = acme.bot.entries()[0]
    assert again(acme.bot, changes=[replace(now, NEW)]).items() >= {"id": card["id"], "state": "rolled_back"}.items()
    assert again(acme.bot, changes=[replace(entry, VIM)])["id"] == stale["id"]
    again(acme.bot, changes=[replace(now, VIM)], status=201)


def test_a_rejected_change_is_a_new_question_once_its_entry_has_moved_on(acme):
    entry = acme.seed()
    body_of(acme.asha.press("reject", acme.bot.propose(replace(entry, VIM))))
    acme.publish(replace(entry, NEW))
    again(acme.bot, changes=[replace(acme.bot.entries()[0], VIM)], status=201)


def test_a_repeats_cases_to_retire_are_checked_and_attached(acme):
    golden, card = acme.publish(add(NEW))["cases"][0]["id"], acme.bot.propose(add(VIM))
    again(acme.bot, retire_cases=["nope"], status=404)
    again(acme.bot, retire_cases=[golden])
    assert acme.asha.card(card)["attached"] == [{"proposer": "bot", "retire_cases": [golden]}]
