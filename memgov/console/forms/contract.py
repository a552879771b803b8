from typing import Any

from django import forms
from django.utils import timezone

from memgov.console.forms.base import Form, TextArea
from memgov.tenancy.contracts import TERMS


class ContractForm(Form):
    version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: Any, *, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        for name, term in TERMS.items():
            self.fields[name] = TextArea(label=term.title, help_text=term.description)
        self.fields |= {
            "schedule": forms.CharField(
                required=False,
                help_text="A cron line, such as 0 9 * * 1-5. Its owner is alerted if a run does not report.",
            ),
            "time_zone": forms.CharField(
                label="The schedule’s time zone",
                required=False,
                empty_value=None,
                help_text=f"Such as Asia/Kolkata. Left empty, {timezone.get_current_timezone_name()}.",
            ),
            "grace_minutes": forms.IntegerField(label="Minutes to wait for a run’s report before alerting"),
        }
