"""Each change of a card is one row of its form."""

from typing import Any

from django import forms

from memgov.console.forms.base import Form, TextArea, as_typed
from memgov.console.wording import shorten
from memgov.store.kinds import Kind
from memgov.store.models import Entry

ACTIONS = [("add", "Add a new entry"), ("replace", "Reword an entry"), ("retire", "Retire an entry")]


def option_value(entry: Entry) -> str:
    """The value includes the version that the writer saw, so that a change made meanwhile is noticed."""
    return f"{entry.id}:{entry.version}"


class ChangeForm(Form):
    action = forms.ChoiceField(label="What to do", choices=ACTIONS, initial="add")
    entry = forms.RegexField(r"^[0-9a-f-]{36}:[0-9]{1,9}$", label="Entry", required=False, widget=forms.Select)
    text = TextArea(label="Text", rows=3, placeholder="What the agent should know, in a sentence or two")
    kind = forms.ChoiceField(choices=Kind.choices, initial=Kind.FACT, required=False)
    key = forms.CharField(label="Key (optional): a unique name for the entry", required=False, max_length=200)

    def __init__(
        self, *args: Any, entries: dict[str, Entry], original: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.entries, self.original = entries, original or {}
        choices = [(option_value(entry), shorten(entry.text)) for entry in entries.values()]
        self.fields["entry"].widget.choices = [("", "Choose an entry"), *choices]
        if original:
            entry = entries.get(original.get("entry", ""))
            self.initial = {
                "action": original["action"],
                "entry": option_value(entry) if entry else "",
                "text": as_typed(original.get("text", entry.text if entry else "")),
                "kind": original.get("kind", Kind.FACT),
                "key": (original.get("key") or "").strip(),
            }

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("action") in ("replace", "retire") and not data.get("entry"):
            self.add_error("entry", "Choose the entry.")
        if data.get("action") == "replace" and not data.get("text"):
            self.add_error("text", "Write the new text.")

    def change(self) -> dict[str, Any] | None:
        """A blank or removed row gives None. Fields that the row does not show or change keep their values."""
        data = self.cleaned_data
        if not data or data.get("DELETE") or (data["action"] == "add" and not data["text"]):
            return None
        action = data["action"]
        entry_id, _, version = ("" if action == "add" else data["entry"]).partition(":")
        same = (self.original.get("action"), self.original.get("entry", "")) == (action, entry_id)
        change = dict(self.original) if same else {"action": action}
        for name in {"add": ("text", "kind", "key"), "replace": ("text",), "retire": ()}[action]:
            if not same or data[name] != self.initial[name]:
                change[name] = data[name] or None
        return change | ({"entry": entry_id, "version": int(version)} if entry_id else {})
