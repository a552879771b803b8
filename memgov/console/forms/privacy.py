"""The privacy officer's forms only gather fields. The actions' inputs do the checking."""

from typing import Any

from django import forms

from memgov.console.forms.base import Form, TextArea
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse
from memgov.privacy.actions.erase import ErasureRequest
from memgov.privacy.queries import person_named, subject_named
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


def _check_name(form: Form, of: str | None) -> None:
    """One box takes a reference or a handle, so its faults are put beside it and not under the API's name for it."""
    if of in ("subject", "principal") and (name := form.cleaned_data.get("name")):
        try:
            parse(ErasureRequest, {of: name})
            (subject_named if of == "subject" else person_named)(name)
        except Invalid as refusal:
            form.add_error("name", refusal.extra["errors"][0]["message"])
        except NotFound:
            form.add_error("name", "No subject has that reference." if of == "subject" else "Nobody has that handle.")


class HoldForm(Form):
    on = forms.ChoiceField(choices=[("subject", "A subject"), ("principal", "A person’s own memory")])
    name = forms.CharField(label="The subject’s reference, or the person’s handle")
    reason = TextArea(required=True, rows=1)

    def clean(self) -> None:
        _check_name(self, self.cleaned_data.get("on"))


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
        help_text="A subject’s reference is always looked for. Add their name here. Terms are not stored.",
    )

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("of") == "mentions":
            if not data.get("terms"):
                self.add_error("terms", "Give a term to look for.")
        elif not data.get("name"):
            self.add_error("name", "Say whom or what to erase.")
        _check_name(self, data.get("of"))
