"""A form that edits stored settings must not undo what changed after its page was drawn."""

import hashlib
from typing import Any

from django import forms
from django.utils.text import get_text_list

from memgov.console.forms.base import Form, as_typed


class SettingsForm(Form):
    """The page carries a digest of each value that it showed, and `initial` holds the values as they are now.

    Where they differ nothing is saved: the form comes back with the present values, and the person's edits on top.
    Read `initial` under the lock that the action takes.
    """

    def shown_digests(self) -> list[tuple[str, str]]:
        return [(f"was-{name}", " ".join(map(_digest, self._stored(name)))) for name in self._editable()]

    def full_clean(self) -> None:
        moved = {name: merged for name in self._editable() if (merged := self._merged(name)) is not None}
        contested = [name for name, merged in moved.items() if merged == self._typed(name)]
        if moved:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            for name, merged in moved.items():
                self.data.setlist(name, merged)  # type: ignore[attr-defined]
        super().full_clean()
        if moved:
            labels = get_text_list([f"“{self[name].label}”" for name in moved], "and")
            advice = "The form now shows the latest settings with your edits. Check them, and save again."
            self.add_error(None, f"Nothing was saved, because {labels} changed after you opened this page. {advice}")
        for name in contested:
            self.add_error(name, f"Meanwhile this was {self._in_words(name)}. Saving again replaces that with yours.")

    def _editable(self) -> list[str]:
        return [name for name, field in self.fields.items() if not field.disabled]

    def _stored(self, name: str) -> list[str]:
        return _as_posted(self.fields[name].prepare_value(self[name].initial))

    def _typed(self, name: str) -> list[str]:
        return _as_posted(self[name].data)

    def _merged(self, name: str) -> list[str] | None:
        """Returns what the field should now show, or None if saving it as typed would undo nothing."""
        if f"was-{name}" not in self.data:
            return None
        shown, stored, typed = set(self.data[f"was-{name}"].split()), self._stored(name), self._typed(name)
        if shown == set(map(_digest, stored)) or typed == stored:
            return None
        if isinstance(self.fields[name], forms.MultipleChoiceField):
            kept = {each for each in stored if each in typed or _digest(each) not in shown}
            merged = sorted(kept | {each for each in typed if _digest(each) not in shown})
            return None if merged == typed else merged
        return stored if shown == set(map(_digest, typed)) else typed

    def _in_words(self, name: str) -> str:
        labels = dict(getattr(self.fields[name], "choices", ()))
        return next((f"changed to “{labels.get(each, each)}”" for each in self._stored(name)), "emptied")


def _as_posted(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    texts = ("on" if each is True else as_typed(str(each)) for each in values if each is not None and each is not False)
    return sorted(set(texts) - {""})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
