"""The privacy officer's forms only gather fields. The actions' inputs do the checking."""

from typing import Any

from django import forms

from memgov.console.forms.base import Form, TextArea
from memgov.store.models import Basis
from memgov.store.setup import purposes


class BasisForm(Form):
    def __init__(self, data: Any, *, subject: str = "") -> None:
        super().__init__(data, initial={"subject": subject})
        self.fields = {
            "subject": forms.CharField(
                label="The subject’s reference",
                help_text="The id that your application uses for this person. Do not use their name.",
                widget=forms.HiddenInput if subject else forms.TextInput,
                disabled=bool(subject),
            ),
            "purpose": forms.ChoiceField(choices=[(name, name) for name in purposes()]),
            "basis": forms.ChoiceField(label="Legal basis", choices=Basis.choices),
            "evidence": TextArea(required=True, placeholder="Where and when they consented, or your assessment"),
        }


class HoldForm(Form):
    on = forms.ChoiceField(choices=[("subject", "A subject"), ("principal", "A person’s own memory")])
    name = forms.CharField(label="The subject’s reference, or the person’s handle")
    reason = TextArea(required=True, rows=1)


class ErasureForm(Form):
    of = forms.ChoiceField(
        label="Erase",
        choices=[
            ("subject", "A subject, such as a customer: everything tagged with their reference"),
            ("principal", "A person: their own memory, name and email"),
            ("entity", "An entity of the graph: each fact that names it"),
            ("mentions", "Only mentions that I choose"),
        ],
    )
    name = forms.CharField(label="The subject’s reference, person’s handle or entity’s type:name", required=False)
    terms = TextArea(
        label="Also look for untagged mentions of (optional)",
        placeholder="One name or phrase on each line",
        help_text="This finds text that names them but is not tagged with their reference. Terms are not stored.",
    )

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("of") == "mentions":
            if not data.get("terms"):
                self.add_error("terms", "Give a term to look for.")
        elif not data.get("name"):
            self.add_error("name", "Say whom or what to erase.")
