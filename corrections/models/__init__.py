from corrections.models.card import (
    UNDECIDED,
    Alarm,
    Approval,
    Arrival,
    Card,
    CardOutcome,
    CardSubject,
    CardVerdict,
    Offer,
    Revision,
    State,
    Trial,
)
from corrections.models.case import Case, CaseKind
from corrections.models.comments import Comment, Repeat
from corrections.models.comparison import CheckRun, Comparison, ScopeComparison
from corrections.models.correction import Correction
from corrections.models.outcome import Bisection, Feedback, FeedbackEntry, Impact
from corrections.models.receipt import Receipt
from corrections.models.replay import Replay, ReplayToken, ReplayVerdict
from corrections.models.review import Decision, Move, Review, Verb
from corrections.models.source import Edition, Finding, Passage, Source, SourceQuery, SourceScope
from corrections.models.transfer import ExportedFile, ImportRecord

__all__ = [
    "UNDECIDED",
    "Alarm",
    "Approval",
    "Arrival",
    "Bisection",
    "Card",
    "CardOutcome",
    "CardSubject",
    "CardVerdict",
    "Case",
    "CaseKind",
    "CheckRun",
    "Comment",
    "Comparison",
    "Correction",
    "Decision",
    "Edition",
    "ExportedFile",
    "Feedback",
    "FeedbackEntry",
    "Finding",
    "Impact",
    "ImportRecord",
    "Move",
    "Offer",
    "Passage",
    "Receipt",
    "Repeat",
    "Replay",
    "ReplayToken",
    "ReplayVerdict",
    "Review",
    "Revision",
    "ScopeComparison",
    "Source",
    "SourceQuery",
    "SourceScope",
    "State",
    "Trial",
    "Verb",
]
