"""Applies LangGraph's filters and namespace patterns in the client, since recall's filter does not nest."""

import operator
from typing import Any

from langgraph.store.base import MatchCondition

from memgov_client.langgraph.names import Namespace

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: dict[str, Any], filter: dict[str, Any] | None) -> bool:
    return all(_fits(value.get(name), wanted) for name, wanted in (filter or {}).items())


def _fits(found: Any, wanted: Any) -> bool:
    match wanted:
        case dict() if any(name.startswith("$") for name in wanted):
            return all(_compare(found, name, operand) for name, operand in wanted.items())
        case dict():
            return isinstance(found, dict) and passes(found, wanted)
        case list() | tuple():
            return isinstance(found, list) and len(found) == len(wanted) and all(map(_fits, found, wanted))
    return found == wanted


def _compare(found: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITIES:
        return _EQUALITIES[name](found, operand)
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}")
    bound = float(operand)
    try:
        return _ORDERINGS[name](float(found), bound)
    except (TypeError, ValueError):  # one item without a number there must not fail the search
        return False


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError(f"Unsupported match type: {condition.match_type}")
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=False))
