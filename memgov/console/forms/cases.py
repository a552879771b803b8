"""A person types a case as a question, with phrases that the answer must and must not say."""

from typing import Any

from django import forms

from corrections.cards.revisions import draft_of
from corrections.models import CaseKind
from memgov.console.forms.base import Form, TextArea, as_typed

_ASSERTION_TYPES = {"must_say": "icontains", "must_not_say": "not-icontains"}
KIND_HELP = {
    CaseKind.CORRECTED: "Corrected: the agent got this wrong, and should now get it right",
    CaseKind.KNOWN_GOOD: "Known good: the agent gets this right, and must go on doing so",
    CaseKind.BOUNDARY: "Boundary: a near miss that the change must not affect",
}


def _fits_a_box(assertion: dict[str, Any]) -> bool:
    value = assertion["value"]
    return assertion["type"] in _ASSERTION_TYPES.values() and value == as_typed(value) and "\n" not in value


def initial_from(case: dict[str, Any]) -> dict[str, Any]:
    phrases = {
        name: "\n".join(each["value"] for each in case["assert"] if each["type"] == kind and _fits_a_box(each))
        for name, kind in _ASSERTION_TYPES.items()
    }
    return {"kind": case["kind"], "question": as_typed(case["question"]), **phrases}


class CaseForm(Form):
    kind = forms.ChoiceField(label="Kind of case", choices=list(KIND_HELP.items()), initial=CaseKind.CORRECTED)
    question = TextArea(label="When asked", rows=1, max_length=8000, placeholder="A question, as a user would put it")
    must_say = TextArea(label="must say", placeholder="One phrase on each line")
    must_not_say = TextArea(label="must not say", placeholder="One phrase on each line")

    def __init__(self, *args: Any, original: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.original = original
        # Assertions that the boxes cannot express, such as a regex from the API, are shown and kept.
        self.kept = [each for each in original["assert"] if not _fits_a_box(each)] if original else []
        if original:
            self.initial = initial_from(original)

    def clean(self) -> None:
        data = self.cleaned_data
        has_phrases = data.get("must_say") or data.get("must_not_say")
        if has_phrases and not data.get("question"):
            self.add_error("question", "Write the question.")
        if data.get("question") and not has_phrases and not self.kept:
            self.add_error("must_say", "Give at least one phrase that the answer must say, or must not say.")

    def draft(self) -> dict[str, Any] | None:
        """A row that is blank or removed gives None."""
        data = self.cleaned_data
        if data.get("DELETE") or not data.get("question"):
            return None
        if self.original and all(data[name] == value for name, value in self.initial.items()):
            return draft_of(self.original)
        assertions = [
            {"type": kind, "value": line.strip()}
            for name, kind in _ASSERTION_TYPES.items()
            for line in data[name].split("\n")
            if line.strip()
        ]
        base = draft_of(self.original) if self.original else {}
        return base | {"kind": data["kind"], "question": data["question"], "assert": assertions + self.kept}
