from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from memgov.console.forms.base import Form, Prose
from memgov.store.kinds import Kind

KINDS = [(Kind.FACT, "A fact"), (Kind.PREFERENCE, "A preference"), (Kind.REMINDER, "A reminder to myself")]


class NoteForm(Form):
    text = Prose(label="Something to remember", required=True, placeholder="Give me short answers, with the source.")
    kind = forms.ChoiceField(label="It is", choices=KINDS)
    until = forms.DateField(label="Until (optional)", required=False, widget=forms.DateInput({"type": "date"}))
    uncertain = forms.BooleanField(label="I am not sure of it", required=False)

    def clean_until(self) -> Any:
        day = self.cleaned_data["until"]
        if day and not timezone.localdate() <= day < day.replace(year=9000, day=1):
            raise forms.ValidationError("Choose today or a later day.")
        return day

    def content(self) -> dict[str, Any]:
        """It lasts to the end of the day that is named."""
        fields = dict(self.cleaned_data)
        if day := fields.pop("until"):
            fields["expires_at"] = timezone.make_aware(datetime.combine(day + timedelta(days=1), time()))
        return fields


class RhythmForm(Form):
    review_days = forms.IntegerField(label="Days between reviews", min_value=1, max_value=3650)
    lifetime_days = forms.IntegerField(
        label="Days that a new entry lasts (optional)",
        help_text="Left empty, an entry lasts until it is retired.",
        required=False,
        min_value=1,
        max_value=3650,
    )
