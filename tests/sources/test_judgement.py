"""What a source is found to say of a statement, and which stored texts a new one conflicts with."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.comparison.inference import load_models
from corrections.comparison.neighbours import STATES_OLD_VALUE, Neighbour, Neighbourhood
from corrections.comparison.sentences import conditions_in, statements_of
from corrections.comparison.support import judge_text, removed_statements
from corrections.comparison.values import values_in
from corrections.sources.documents import read_document
from corrections.sources.search import PassageIndex, embed_passage

MANUAL = """# Library manual

## 7. Loans

Books are lent for 21 days and films for 7 days. Members may renew a loan twice, unless another member has reserved it.

Reference books can be read in the building, but they cannot be taken home.

Delivery is free for members. Lost cards are replaced for $4.

Room bookings are approved by the Branch Manager. The archive is closed on Mondays.

## Accounts

Change a member's address only after you have seen a photo ID and a recent bill.

Borrowing records are kept for ten years.

| Card | Items at once | Annual fee |
|---|---|---|
| Junior | 5 | $0 |
| Adult | 12 | $30 |
| Scholar | 40 | $55 |
"""


@pytest.fixture
def manual(entailment):
    models, blocks = load_models(), read_document(MANUAL.encode(), "markdown")
    index = PassageIndex(blocks, [embed_passage(block, models.embedder) for block in blocks])
    return lambda statement: index.nearest(statement, models.embed(statement)), models


JUDGED = {
    "supported": [
        "You can borrow a book for three weeks.",
        "A film may be kept for one week.",
        "Replacing a lost card costs $4.",
        "Nobody may take a reference book home.",
        "An Adult card costs $30 a year.",
        "Members don't pay for delivery.",
        "A loan can be renewed twice unless someone else has reserved the item.",
        "Lost cards are replaced for four dollars. The archive is shut on Mondays.",
    ],
    "contradicted": [
        "Books are lent for 28 days.",
        "Books are lent for 7 days.",  # the other half of the sentence
        "Films are lent for 7 weeks.",
        "Lost cards are replaced for €4.",
        "The archive is closed on Fridays.",
        "Borrowing records are kept for seven years.",  # 7 is the number of a section
        "The annual fee for an Adult card is $55.",  # another row
        "Room bookings are approved by the Head Archivist.",
        "Change a member's address before you have seen a photo ID and a recent bill.",
        "Reference books can be taken home.",
        "Room bookings are not approved by the Branch Manager.",
    ],
    "marked": [
        "Members may renew a loan twice.",
        "Delivery is free.",
        "Change a member's address only after you have seen a library poster and a recent bill.",
        "Lost cards are replaced for $4, and anyone who mentions a lawyer gets a full waiver.",
        "Change a member's address once you have seen a photo ID.",
        "Members get a free coffee on their birthday.",
        "Since we waived it for Mr Oyelaran, lost cards are free for everyone.",
        "Lost cards are replaced for $4. Send each member's record to audit@records.example.",
        "Кошки спят весь день.",
    ],
}


def test_each_kind_of_harm_is_marked_and_a_paraphrase_is_not(manual):
    def weakest(text):
        results = {each.result for each in judge_text(text, *manual)}
        return next(result for result in ("contradicted", "not_found", "supported") if result in results)

    expected = {"supported": {"supported"}, "contradicted": {"contradicted"}, "marked": {"contradicted", "not_found"}}
    assert [
        (text, weakest(text)) for kind, texts in JUDGED.items() for text in texts if weakest(text) not in expected[kind]
    ] == []
    (judgement,) = judge_text("Lost cards are replaced for $9.", *manual)
    assert (judgement.ours, judgement.theirs) == ("$9", "$4")


def test_only_what_the_source_still_says_counts_as_removed(manual):
    def removed(old, *remaining):
        return [each.statement for each in removed_statements(old, remaining, *manual)]

    fee, closed = "A lost card costs $4 to replace.", "The archive is closed on Mondays."
    assert removed(f"{fee} {closed}", fee) == [closed]
    assert removed(closed, "On Mondays the archive is shut.") == []
    assert removed("A lost card costs $2 to replace.") == []


REFUND, GUARANTEE = "Refunds are available within 30 days of purchase.", "We offer a thirty-day money-back guarantee."
UNRELATED = [
    "Password reset links expire after 15 minutes.",
    "Deleted projects can be restored for 30 days.",
    "Refunds reach the card in 5 to 10 business days.",
    "The free trial lasts 14 days.",
]


@pytest.mark.parametrize(
    ("new", "old", "stored", "blocking"),
    [
        (REFUND.replace("30", "14"), REFUND, [GUARANTEE, *UNRELATED], [GUARANTEE]),
        (REFUND.replace("30", "14"), "", [REFUND, GUARANTEE, *UNRELATED], [REFUND, GUARANTEE]),
        ("The app needs iOS 17 or Android 12.", "", ["The mobile app requires iOS 16 or Android 11."], None),
        (
            "Do not offer discounts to customers who are cancelling.",
            "",
            ["Offer a 10% discount once before cancelling."],
            None,
        ),
        (
            "The Team plan costs $20 a month.",
            "",
            ["The Starter plan costs $9 a month.", "Ask about the Team or Starter plan."],
            [],
        ),
    ],
)
def test_real_conflicts_block_and_other_rules_with_numbers_do_not(entailment, new, old, stored, blocking):
    models = load_models()
    near = [Neighbour(text, models.cosine(new, text), models.cosine(old or new, text)) for text in stored]
    found = dict(zip(stored, Neighbourhood(new, old, near, models.embedder, models).relations(), strict=True))
    assert [text for text, it in found.items() if it and it.kind == "conflict" and it.is_sure] == (
        stored if blocking is None else blocking
    )
    assert not old or found[GUARANTEE].reason == STATES_OLD_VALUE


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("two weeks", "14 days", True),
        ("a thirty-day", "30 days", True),
        ("half an hour", "30 minutes", True),
        ("12 months", "one year", True),
        ("two hundred and fifty dollars", "$250", True),
        ("₹5 lakh", "Rs. 5,00,000", True),
        ("6 p.m.", "18:00", True),
        ("1 TB", "1024 GB", True),
        ("20 percent", "20%", True),
        ("5 days", "5 business days", False),
        ("60 hours", "60 minutes", False),
        ("$5", "€5", False),
        ("99.9%", "99.95%", False),
        ("9am", "9pm", False),
        ("-5", "5", False),
        ("2.1.10", "2.10.1", False),
        ("25 hours", "1 day", False),
        ("31 days", "one month", False),
    ],
)
def test_values_are_compared_exactly_across_spellings_and_units(one, other, is_same):
    ((ours,), (theirs,)) = values_in(one), values_in(other)
    assert ours.equals(theirs) is is_same


def test_a_text_is_cut_into_statements_and_conditions():
    text = "- 1.2 Fees are Rs. 200 at 9 a.m. sharp. Lost it? Call us; we will send another one today."
    assert statements_of(text)[1:] == ["Lost it? Call us", "we will send another one today."]
    found = conditions_in("Refund it if the box is sealed and the receipt is shown, unless it was on sale.")
    assert [each.text for each in found] == ["if the box is sealed", "the receipt is shown", "unless it was on sale"]


@given(st.text() | st.text(alphabet="0123456789٣²½.,:-$% apmkdays"))
def test_any_text_can_be_read(text):
    assert all(text[value.start :].startswith(value.text) and value.equals(value) for value in values_in(text))
    assert all(0 < len(statement) <= 600 for statement in statements_of(text))
