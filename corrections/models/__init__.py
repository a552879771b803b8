from corrections.models.card import UNDECIDED, Approval, Card, Revision, State
from corrections.models.case import Case, CaseKind
from corrections.models.receipt import Receipt
from corrections.models.replay import Replay, Verdict

__all__ = ["UNDECIDED", "Approval", "Card", "Case", "CaseKind", "Receipt", "Replay", "Revision", "State", "Verdict"]
