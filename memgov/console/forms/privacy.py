"""Forms for the privacy officer. They gather the fields of an input, which does the checking."""

from typing import Any

from django import forms

from memgov.console.forms.base import Form, Prose
from memgov.store.models import Basis
from memgov.store.setup import purposes


class BasisForm(Form):
    def __init__(self, data: Any, *, subject: str = "") -> None:
        super().__init__(data, initial={"subject": subject})
        self.fields = {
            "subject": forms.CharField(
                label="The subject’s reference",
                help_text="Your application’s own opaque id, and not a name.",
                widget=forms.HiddenInput if subject else forms.TextInput,
                disabled=bool(subject),
            ),
            "purpose": forms.ChoiceField(choices=[(name, name) for name in purposes()]),
            "basis": forms.ChoiceField(choices=Basis.choices),
            "evidence": Prose(required=True, placeholder="Where and when it was given, or which assessment"),
        }


class HoldForm(Form):
    on = forms.ChoiceField(choices=[("subject", "A subject"), ("principal", "A person’s own memory")])
    name = forms.CharField(label="Reference or handle")
    reason = Prose(required=True, rows=1)


class ErasureForm(Form):
    of = forms.ChoiceField(
        label="Erase",
        choices=[
            ("subject", "A subject: all that is tagged with them"),
            ("principal", "A person: their own memory, name and email"),
            ("entity", "An entity of the graph: each fact that names it"),
            ("mentions", "Only mentions that I choose"),
        ],
    )
    name = forms.CharField(label="Reference, handle or type:name", required=False)
    terms = Prose(
        label="Also look for untagged mentions of (optional)",
        placeholder="One name or phrase on each line",
        help_text="These terms are not stored.",
    )

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("of") == "mentions":
            if not data.get("terms"):
                self.add_error("terms", "Give a term to look for.")
        elif not data.get("name"):
            self.add_error("name", "Say whom or what to erase.")
