from datetime import datetime, time, timedelta
from typing import Any

from django import forms

from memgov.console.forms.base import Form, TextArea
from memgov.console.forms.settings import SettingsForm
from memgov.store.kinds import Kind
from memgov.tenancy.queries import tenant_today, tenant_zone

KINDS = [(Kind.FACT, "A fact"), (Kind.PREFERENCE, "A preference"), (Kind.REMINDER, "A reminder to myself")]
AGENTS_KINDS = [(Kind.FACT, "A fact"), (Kind.RULE, "A rule"), (Kind.IDENTITY, "Its identity"), (Kind.SKILL, "A skill")]


class NoteForm(Form):
    text = TextArea(label="Something to remember", required=True, placeholder="Give me short answers, with the source.")
    kind = forms.ChoiceField(label="It is", choices=KINDS)
    until = forms.DateField(label="Until (optional)", required=False, widget=forms.DateInput({"type": "date"}))
    uncertain = forms.BooleanField(label="I am not sure of it", required=False)

    def __init__(self, data: Any, *, for_agent: bool) -> None:
        super().__init__(data)
        if for_agent:
            self.fields["text"].widget.attrs["placeholder"] = "A skill's first sentence is its description."
            self.fields["kind"] = forms.ChoiceField(label="It is", choices=AGENTS_KINDS)
            self.fields["key"] = forms.CharField(label="Name (optional)", required=False, empty_value=None)
            self.order_fields(["text", "kind", "key"])

    def clean_until(self) -> Any:
        day = self.cleaned_data["until"]
        if day and not tenant_today() <= day < day.replace(year=9000, day=1):
            raise forms.ValidationError("Choose today or a later day.")
        return day

    def content(self) -> dict[str, Any]:
        """An entry with an end date lasts to the end of that day, in the tenant's time zone."""
        fields = dict(self.cleaned_data)
        if day := fields.pop("until"):
            fields["expires_at"] = datetime.combine(day + timedelta(days=1), time(), tenant_zone())
        return fields


class ReviewScheduleForm(SettingsForm):
    review_days = forms.IntegerField(label="Days between reviews", min_value=1, max_value=3650)
    lifetime_days = forms.IntegerField(
        label="Days that a new entry lasts (optional)",
        help_text="Left empty, an entry lasts until it is retired.",
        required=False,
        min_value=1,
        max_value=3650,
    )
    pass_days = forms.IntegerField(label="Days between reminders to check the journal", min_value=1, max_value=3650)
    cold_days = forms.IntegerField(label="Days that agents can still get a journal note", min_value=1, max_value=3650)
