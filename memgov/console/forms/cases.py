"""Cases, typed as: when asked … must say … must not say …"""

from typing import Any

from django import forms

from corrections.cards.revisions import draft_of
from corrections.models import CaseKind
from memgov.console.forms.base import Form, Prose, as_typed

_TYPED = {"must_say": "icontains", "must_not_say": "not-icontains"}
KIND_HELP = {
    CaseKind.CORRECTED: "Corrected: the agent got this wrong, and should now get it right",
    CaseKind.KNOWN_GOOD: "Known good: the agent gets this right, and must go on doing so",
    CaseKind.BOUNDARY: "Boundary: a near miss that the change must not affect",
}


def _is_typed(assertion: dict[str, Any]) -> bool:
    value = assertion["value"]
    return assertion["type"] in _TYPED.values() and value == as_typed(value) and "\n" not in value


def typed(case: dict[str, Any]) -> dict[str, Any]:
    """A stored case as the form shows it."""
    phrases = {
        name: "\n".join(each["value"] for each in case["assert"] if each["type"] == kind and _is_typed(each))
        for name, kind in _TYPED.items()
    }
    return {"kind": case["kind"], "question": as_typed(case["question"]), **phrases}


class CaseForm(Form):
    kind = forms.ChoiceField(label="Kind of case", choices=list(KIND_HELP.items()), initial=CaseKind.CORRECTED)
    question = Prose(label="When asked", rows=1, max_length=8000, placeholder="A question, as a user would put it")
    must_say = Prose(label="must say", placeholder="One phrase on each line")
    must_not_say = Prose(label="must not say", placeholder="One phrase on each line")

    def __init__(self, *args: Any, original: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.original = original
        # Assertions that the boxes cannot express, such as a regex from the API, are shown and kept.
        self.kept = [each for each in original["assert"] if not _is_typed(each)] if original else []
        if original:
            self.initial = typed(original)

    def clean(self) -> None:
        data = self.cleaned_data
        has_phrases = data.get("must_say") or data.get("must_not_say")
        if has_phrases and not data.get("question"):
            self.add_error("question", "Write the question.")
        if data.get("question") and not has_phrases and not self.kept:
            self.add_error("must_say", "Give at least one phrase that the answer must say, or must not say.")

    def draft(self) -> dict[str, Any] | None:
        """None for a row that is blank or removed."""
        data = self.cleaned_data
        if data.get("DELETE") or not data.get("question"):
            return None
        if self.original and all(data[name] == value for name, value in self.initial.items()):
            return draft_of(self.original)
        assertions = [
            {"type": kind, "value": line.strip()}
            for name, kind in _TYPED.items()
            for line in data[name].split("\n")
            if line.strip()
        ]
        base = draft_of(self.original) if self.original else {}
        return base | {"kind": data["kind"], "question": data["question"], "assert": assertions + self.kept}
