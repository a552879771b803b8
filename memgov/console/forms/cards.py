"""These forms write, edit and complete a card."""

from copy import copy
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict
from django.utils import timezone

from corrections.cards.proposals import MAX_CASES, MAX_PROSE_CHARS
from corrections.cards.revisions import draft_of
from corrections.models import Card, CaseKind, Revision
from corrections.queries import cases_shown_to
from memgov.console.forms.base import Form, TextArea, as_typed
from memgov.console.wording import assertions_in_words, shorten
from memgov.store.conditions import from_words, in_words
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.tenancy.actor import Actor

MAX_ROWS = 50  # a card with more changes keeps them as they are
MAX_CHOICES = 300  # the entries offered; any other is reached from its own page
ACTIONS = [("add", "Add a new entry"), ("replace", "Reword an entry"), ("retire", "Retire an entry")]
ACTIONS += [("pin", "Pin an entry, so that every session starts with it"), ("unpin", "Unpin an entry")]
_PINS = {"pin": True, "unpin": False}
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
    return {"kind": case["kind"], "question": as_typed(case["question"]), **phrases} | {
        "where": in_words(case.get("where")),
        "context": case.get("context", False),
    }


class ConditionField(forms.CharField):
    def __init__(self, label: str, placeholder: str) -> None:
        super().__init__(label=label, required=False, widget=forms.TextInput({"placeholder": placeholder}))

    def validate(self, value: str) -> None:
        try:
            from_words(value)
        except ValueError as fault:
            raise forms.ValidationError(str(fault)) from None


class CaseForm(Form):
    kind = forms.ChoiceField(label="Kind of case", choices=list(KIND_HELP.items()), initial=CaseKind.CORRECTED)
    question = TextArea(label="When asked", rows=1, max_length=8000, placeholder="A question, as a user would put it")
    must_say = TextArea(label="must say", placeholder="One phrase on each line")
    must_not_say = TextArea(label="must not say", placeholder="One phrase on each line")

    where = ConditionField("Asked for (optional)", "region: eu")
    context = forms.BooleanField(label="Check what a session starts with, before any question", required=False)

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
        if any(len(values) > 1 for values in from_words(data.get("where", "")).values()):
            self.add_error("where", "A question is asked in one place, so give one value for each name.")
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
        return (
            base
            | {"kind": data["kind"], "question": data["question"], "assert": assertions + self.kept}
            | {
                "where": {name: values[0] for name, values in from_words(data["where"]).items()} or None,
                "context": data["context"],
            }
        )


def option_value(entry: Entry) -> str:
    """The value includes the version that the writer saw, so that a change made meanwhile is noticed."""
    return f"{entry.id}:{entry.version}"


def _action_of(change: dict[str, Any]) -> str:
    is_pin = change.keys() == {"action", "entry", "version", "pinned"}
    return ("pin" if change["pinned"] else "unpin") if is_pin else str(change["action"])


class ChangeForm(Form):
    action = forms.ChoiceField(label="What to do", choices=ACTIONS, initial="add")
    entry = forms.RegexField(r"^[0-9a-f-]{36}:[0-9]{1,9}$", label="Entry", required=False, widget=forms.Select)
    text = TextArea(label="Text", rows=3, placeholder="What the agent should know, in a sentence or two")
    kind = forms.ChoiceField(choices=Kind.choices, initial=Kind.FACT, required=False)
    key = forms.CharField(label="Key (optional): a unique name for the entry", required=False, max_length=200)
    applies = ConditionField("Only for (optional)", "region: eu, uk")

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
                "action": _action_of(original),
                "entry": option_value(entry) if entry else "",
                "text": as_typed(original.get("text", entry.text if entry else "")),
                "kind": original.get("kind", Kind.FACT),
                "applies": in_words(original.get("applies", entry and entry.applies)),
                "key": (original.get("key") or "").strip(),
            }

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("action") not in (None, "add") and not data.get("entry"):
            self.add_error("entry", "Choose the entry.")
        if data.get("action") == "replace" and not data.get("text"):
            self.add_error("text", "Write the new text.")
        entry = self.entries.get(data.get("entry", "").partition(":")[0])
        if entry and data["entry"] != option_value(entry) and data.get("action") != "add" and not data.get("DELETE"):
            now = "has been retired" if entry.retired else f"now says “{shorten(entry.text, 1000)}”"
            self.add_error("entry", f"This entry changed while you were typing, and {now}. Check yours, then retry.")
            self.data = copy(self.data)
            self.data[self.add_prefix("entry")] = option_value(entry)  # type: ignore[index]

    def change(self) -> dict[str, Any] | None:
        """A blank or removed row gives None. Fields that the row does not show or change keep their values."""
        data = self.cleaned_data
        if not data or data.get("DELETE") or (data["action"] == "add" and not data["text"]):
            return None
        action = data["action"]
        if action in _PINS:
            entry_id, _, version = data["entry"].partition(":")
            return {"action": "replace", "entry": entry_id, "version": int(version), "pinned": _PINS[action]}
        entry_id, _, version = ("" if action == "add" else data["entry"]).partition(":")
        same = (self.original.get("action"), self.original.get("entry", "")) == (action, entry_id)
        change = dict(self.original) if same else {"action": action}
        for name in {"add": ("text", "kind", "key"), "replace": ("text",), "retire": ()}[action]:
            if not same or data[name] != self.initial[name]:
                change[name] = data[name] or None
        # A row that has just been given its entry does not show that entry's condition, so a blank keeps it.
        if action != "retire" and (data["applies"] != self.initial["applies"] if same else data["applies"]):
            change["applies"] = from_words(data["applies"]) or None
        return change | ({"entry": entry_id, "version": int(version)} if entry_id else {})


class SourceForm(Form):
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0)
    source = TextArea(rows=1, max_length=MAX_PROSE_CHARS, placeholder="The policy, section or ticket that says so")
    checked_at = forms.DateField(
        label="Source checked on", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )

    def __init__(self, data: QueryDict | None, revision: Revision) -> None:
        checked = revision.checked_at and timezone.localdate(revision.checked_at)
        shown = {"source": as_typed(revision.source), "correction": as_typed(revision.correction)}
        starts = {"publish_at": revision.publish_at and revision.publish_at.replace(second=0, microsecond=0)}
        super().__init__(data, initial={**starts, "revision": revision.number, "checked_at": checked, **shown})

    def clean_checked_at(self) -> date | None:
        day: date | None = self.cleaned_data["checked_at"]
        if day and not 1900 < day.year < 9999:
            raise forms.ValidationError("Check the year.")
        return day

    def edits(self) -> dict[str, Any]:
        """Only changed fields are returned, so that a time of day or spacing from the API survives."""
        names = [name for name in ("correction", "source", "checked_at", "publish_at") if name in self.changed_data]
        edits = {name: self.cleaned_data[name] for name in names}
        if day := edits.get("checked_at"):
            today = day == timezone.localdate()
            edits["checked_at"] = timezone.now() if today else timezone.make_aware(datetime.combine(day, time()))
        return edits


class EvidenceForm(SourceForm):
    correction = TextArea(label="What went wrong", max_length=MAX_PROSE_CHARS, placeholder="What the agent said or did")
    publish_at = forms.DateTimeField(
        label="Starts on (optional)",
        help_text="For a rule that is not in force yet. Once approved, the card waits until then.",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )
    retire_cases = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"invalid_choice": "A case that you ticked has left the golden set since. Check, then retry."},
    )


class RowFormSet(forms.BaseFormSet):
    def __init__(
        self, data: QueryDict | None, originals: list[dict[str, Any]], prefix: str, **form_kwargs: Any
    ) -> None:
        super().__init__(data, prefix=prefix, initial=[{} for _ in originals], form_kwargs=form_kwargs)
        self.originals = originals
        self.extra = 0 if originals else 1

    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        is_original = index is not None and index < len(self.originals)
        return {**super().get_form_kwargs(index), "original": self.originals[index or 0] if is_original else None}

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        form.fields["DELETE"].label = "Remove"


def _formset_class(form: type[Form], most: int) -> Any:
    return forms.formset_factory(
        form, RowFormSet, can_delete=True, max_num=most, absolute_max=most + 1, validate_max=True
    )


class CardForms:
    """The page that writes or edits a card holds all these forms, filled in from `revision`."""

    def __init__(
        self, data: QueryDict | None, scope: Scope, revision: Revision, *, cases_only: bool = False, actor: Actor
    ) -> None:
        self.evidence = EvidenceForm(data, revision)
        golden = list(cases_shown_to(actor, [scope]))
        self.evidence.fields["retire_cases"].choices = [  # type: ignore[attr-defined]
            (str(case.id), f"When asked “{shorten(case.question)}” {assertions_in_words(case.assertions)}")
            for case in golden
        ]
        self.evidence.initial["retire_cases"] = [str(each) for each in revision.retire_cases]
        self.cases = _formset_class(CaseForm, MAX_CASES)(data, revision.cases, "cases")

        self.changes, self.texts, self._scope, self._revision = None, {}, scope, revision
        self.is_cut = False
        if len(revision.changes) <= MAX_ROWS and not cases_only:
            named = scope.entries.filter(id__in=[each["entry"] for each in revision.changes if "entry" in each])
            recent = scope.entries.filter(retired=False, subject=None).order_by("-updated_at", "created_at")
            entries = {str(entry.id): entry for entry in (*named, *recent[:MAX_CHOICES])}
            self.changes = _formset_class(ChangeForm, MAX_ROWS)(data, revision.changes, "changes", entries=entries)
            self.is_cut = len(entries) >= MAX_CHOICES
            self.texts = {option_value(entry): entry.text for entry in entries.values()}

    def is_valid(self) -> bool:
        return all(part.is_valid() for part in (self.evidence, self.cases, self.changes) if part is not None)

    def fields(self) -> dict[str, Any]:
        fields = self.evidence.edits()
        fields["cases"] = [draft for form in self.cases if (draft := form.draft())]
        fields["retire_cases"] = self.evidence.cleaned_data["retire_cases"]
        if self.changes is not None:
            fields["changes"] = [change for form in self.changes if (change := form.change())]
        elif self._revision.changes:  # too many to show: they stay as they are, on the entries' present versions
            now = dict(self._scope.entries.filter(id__in=self._revision.entries).values_list("id", "version"))
            fields["changes"] = [
                each | {"version": now[UUID(each["entry"])]} if "entry" in each else each
                for each in self._revision.changes
            ]
        return fields


class CompletionForms:
    """These forms ask only for what an incomplete card lacks.

    If they were drawn from an earlier revision, they keep what was typed and take the rest from the current one.
    """

    def __init__(self, data: QueryDict | None, card: Card) -> None:
        earlier = {str(each.number): each for each in card.revisions.exclude(id=card.current_id)} if data else {}
        drawn_from = earlier.get(data.get("revision", "")) if data else None
        typed = [
            name for name in self._source_form(data, drawn_from or card.current).changed_data if data and name in data
        ]
        self.card, self.is_outdated = card, drawn_from is not None
        if data and drawn_from:
            data = data.copy()
            for name in {"revision", "source", "checked_at"} - set(typed):
                data[name] = str(self._source_form(None, card.current)[name].value() or "")
        self.evidence = self._source_form(data, card.current)
        if not {"source", "checked_at"} & {*card.missing, *typed}:
            del self.evidence.fields["source"], self.evidence.fields["checked_at"]
        kinds = [kind for kind in CaseKind.values if kind in card.missing or (data and data.get(f"{kind}-question"))]
        self.cases = [CaseForm(data, prefix=kind, initial={"kind": kind}) for kind in kinds]

    @staticmethod
    def _source_form(data: QueryDict | None, revision: Revision) -> SourceForm:
        form = SourceForm(data, revision)
        if not revision.source.strip():  # a date given with no source says nothing of the one to come
            form.initial["checked_at"] = None
        return form

    def is_valid(self) -> bool:
        return all(form.is_valid() for form in (self.evidence, *self.cases))

    def fields(self) -> dict[str, Any]:
        added = [draft for form in self.cases if (draft := form.draft())]
        return {
            **self.evidence.edits(),
            "revision": self.evidence.cleaned_data["revision"],
            "cases": [*map(draft_of, self.card.current.cases), *added],
        }
