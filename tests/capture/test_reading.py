"""What memgov makes of the words that people type. No database is involved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.capture.matching import Candidate
from corrections.capture.reading import Outcome, Reader
from corrections.replay.questions import question_about
from memgov.store import embedder

REFUNDS = "Refunds are available within 30 days of purchase."
ENTRIES = [
    REFUNDS,
    "Support is open Monday to Friday, 9am to 5pm.",
    "Escalate billing disputes to Priya Sharma.",
    "Standard shipping costs $5.99 and takes 3 to 5 business days.",
    "Password reset links expire after fifteen minutes.",
    "The mobile app needs iOS 16 or Android 11.",
    "The price increase takes effect on 1 March 2027.",
    "An LLP must provide its partnership deed.",
    "Gift cards can be refunded.",
    "Personal cheques are not accepted.",
    "Managers approve discounts above 15%.",
    "New teams get a 14-day trial.",
    "The daily cash limit is ₹25,000.",
]
ASKED = ("How long do I have to get a refund?", "You can get your money back for 30 days.")


def read(text, question="", answer=""):
    return Reader(text, question, answer, [Candidate(each, 0) for each in ENTRIES], embedder.current()).read()


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        (("no, it's 45 days now", *ASKED), "Refunds are available within 45 days of purchase."),
        (("45 not 30", *ASKED), "Refunds are available within 45 days of purchase."),
        (("was 30, now sixty", *ASKED), "Refunds are available within 60 days of purchase."),
        (("ugh, see ticket 88213. its 6 wks", *ASKED), "Refunds are available within 6 weeks of purchase."),
        (("refnuds r 45 dyas ffs",), "Refunds are available within 45 days of purchase."),
        (("support hours are 8am to 6pm now",), "Support is open Monday to Friday, 8am to 6pm."),
        (("support is open mon to sat",), "Support is open Monday to Saturday, 9am to 5pm."),
        (("Priya left, billing disputes go to Tom Becker now",), "Escalate billing disputes to Tom Becker."),
        (("shipping takes 5 to 7 business days now",), "Standard shipping costs $5.99 and takes 5 to 7 business days."),
        (("standard shipping is 7.50 now",), "Standard shipping costs $7.50 and takes 3 to 5 business days."),
        (("reset links last 30 mins",), "Password reset links expire after thirty minutes."),
        (("app needs ios 17 or android 12",), "The mobile app needs iOS 17 or Android 12."),
        (("the price increase moved to april 15",), "The price increase takes effect on 15 April 2027."),
        (("an LLP gives its LLP agreement, not a partnership deed",), "An LLP must provide its LLP agreement."),
        (("gift cards cant be refunded",), "Gift cards cannot be refunded."),
        (("we do take those now", "Can I pay by cheque?", "We don't take cheques."), "Personal cheques are accepted."),
        (("the trial is 18 days now",), "New teams get an 18-day trial."),
        (("cash limit 25k is OLD. 40k per day",), "The daily cash limit is ₹40,000."),
    ],
)
def test_an_edit_changes_what_was_corrected_and_leaves_the_rest(model, said, draft):
    reading = read(*said)
    assert (reading.outcome, reading.drafts[0].text) == (Outcome.EDIT, draft)


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        ("btw we dont ship to PO boxes, idiot", "We don't ship to PO boxes."),
        ("you forgot that sole proprietors need a GST certificate", "Sole proprietors need a GST certificate."),
    ],
)
def test_a_rule_that_no_entry_covers_is_an_addition(model, said, draft):
    reading = read(said)
    assert (reading.outcome, reading.drafts[0].position, reading.drafts[0].text) == (Outcome.ADDITION, None, draft)


@pytest.mark.parametrize(
    "said",
    [
        "thanks",
        "this is useless",
        "what about 45 days?",
        "can i have 60 days",
        "and if it is 40 days late",
        "I bought it 45 days ago",
        "sorry I meant 40 days, not 20",
        "yep 30 days, cheers",
        "brb, back in 15",
        "that was helpful, saved 20 days",
        "still waiting, it has been 10 days",
        "Nobody can understand these answers",
        "👍",
        "Thanks Bob",
        "We love the new gym",
        "Parcel never arrived",
        "Customer service should be ashamed",
        "Cannot find the reset button",
        "give me a refund",
    ],
)
def test_what_corrects_nothing_is_set_aside(model, said):
    assert read(said, *ASKED).outcome == Outcome.NOTHING


@pytest.mark.parametrize(
    "said",
    [
        ("that's out of date", *ASKED),
        ("no, it's 45 days now",),
        ("Amazon gives 60 days", *ASKED),
        ("Students get a 10% discount with a valid ID.",),
        ("Gift cards never expire",),
        ("support closes at 6pm on Sundays now",),
        ("student refunds are 60 days now",),
        ("I'm sorry but that is wrong", *ASKED),
        ("support is open saturdays too",),
        ("अब पैंतालीस दिन हैं", *ASKED),
    ],
)
def test_a_doubtful_reading_goes_to_a_person(model, said):
    assert read(*said).outcome == Outcome.UNSURE


@pytest.mark.parametrize("said", ["call me Sam", "keep it short pls", "I prefer email", "reply to me in Spanish"])
def test_a_wish_about_ones_own_answers_is_a_preference(said):
    assert read(said, *ASKED).outcome == Outcome.PREFERENCE


def test_what_memory_already_says_is_no_edit(model):
    assert read("refunds are 30 days").outcome == Outcome.ALREADY_SO


@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "0",
                    "1e9",
                    "-5",
                    "$",
                    "99:99",
                    "not",
                    "was",
                    "to",
                    "-",
                    ",",
                    ".",
                    "?",
                    "3rd",
                    "half",
                    "k",
                    "25pm",
                    "May",
                    "no",
                    "I",
                    "is",
                    "1/2",
                    "%",
                    "days",
                ],
                "9" * 40,
            ]
        )
    )
)
def test_no_jumble_of_values_breaks_the_reading(words):
    reading = read(" ".join(words) or "x", *ASKED)
    assert reading.outcome != Outcome.EDIT or reading.drafts[0].text not in ("", *ENTRIES)


@pytest.mark.parametrize(
    ("rule", "question"),
    [
        ("Lost property is kept for 60 days.", "How long is lost property kept?"),
        ("Valet parking costs $42 per night.", "How much does valet parking cost?"),
        ("The Pro plan includes 5 seats.", "How many seats does the Pro plan include?"),
        ("Personal cheques are not accepted.", "Are personal cheques accepted?"),
        ("The dog fee is $35 per night.", "What is the dog fee?"),
        ("Never ask a customer for their password.", "Should I ask a customer for their password?"),
    ],
)
def test_a_drafted_case_is_a_question_that_a_person_would_ask(rule, question):
    assert question_about(rule) == question
