from corrections.models.card import UNDECIDED, Approval, Arrival, Card, CardSubject, Offer, Revision, State
from corrections.models.case import Case, CaseKind
from corrections.models.comments import Comment, Repeat
from corrections.models.comparison import Comparison
from corrections.models.receipt import Receipt
from corrections.models.replay import Replay, ReplayToken, ReplayVerdict
from corrections.models.review import Decision, Move, Review, Verb

__all__ = [
    "UNDECIDED",
    "Approval",
    "Arrival",
    "Card",
    "CardSubject",
    "Case",
    "CaseKind",
    "Comment",
    "Comparison",
    "Decision",
    "Move",
    "Offer",
    "Receipt",
    "Repeat",
    "Replay",
    "ReplayToken",
    "ReplayVerdict",
    "Review",
    "Revision",
    "State",
    "Verb",
]
