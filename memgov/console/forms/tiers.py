"""The forms for the journal, files, boards and the graph only gather fields. The actions' inputs do the checking."""

from collections.abc import Iterable
from typing import Any

from django import forms

from memgov.console.forms.base import Form, TextArea
from memgov.console.forms.memory import ReviewScheduleForm
from memgov.console.forms.people import Kind, checkbox_field, handle_field, principal_choices
from memgov.console.forms.settings import SettingsForm
from memgov.store.kinds import Merge, is_path
from memgov.store.models import Scope
from memgov.store.triples import Ontology

MERGE_CHOICES = [(Merge.CAS, "Replace the text"), (Merge.APPEND, "Add to the end"), (Merge.UNION, "Add to a set")]


def scope_field(scopes: Iterable[Scope]) -> forms.ChoiceField:
    return forms.ChoiceField(
        label="In", choices=[(each.address, f"{each}{' (needs approval)' * each.is_governed}") for each in scopes]
    )


class CommaSeparatedField(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        return [each.strip() for each in super().clean(value).split(",") if each.strip()]


class EpisodeForm(Form):
    text = TextArea(label="What happened", required=True)
    tags = CommaSeparatedField(label="Tags, with commas between (optional)", required=False)
    corrects = forms.CharField(widget=forms.HiddenInput, required=False, empty_value=None)


class FileForm(Form):
    path = forms.CharField(help_text="Such as notes/plan.md.", max_length=200)
    text = forms.CharField(widget=forms.Textarea({"rows": 24, "class": "mg-code"}), strip=False, required=False)
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def clean_path(self) -> str:
        path: str = self.cleaned_data["path"]
        if not is_path(path):
            raise forms.ValidationError("Write a path such as notes/plan.md, with no / at its start and no “..”.")
        return path

    def text_like(self, original: str) -> str:
        """A browser sends every line break as CRLF, so the file's own are put back."""
        text, plain = (each.replace("\r\n", "\n").replace("\r", "\n") for each in (self.cleaned_data["text"], original))
        return original if text == plain else text.replace("\n", "\r\n" if "\r\n" in original else "\n")


class BoardNoteForm(Form):
    key = forms.CharField(help_text="The note’s name. Writing to the same key again updates that note.")
    merge = forms.ChoiceField(label="If the key is new, later writes to it will", choices=MERGE_CHOICES)
    text = TextArea(label="Text (for a set, one value on each line)", required=True)
    audience = CommaSeparatedField(
        label="Audience (optional)",
        required=False,
        help_text="Only you and these members get it. Give their handles, with commas between.",
    )
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)
    replaces = forms.CharField(widget=forms.HiddenInput, required=False)


class BoardForm(SettingsForm):
    def __init__(self, data: Any, *, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self.fields = {
            "name": handle_field(disabled="name" in initial),
            "members": checkbox_field(
                choices=principal_choices(Kind.PERSON, Kind.TEAM, Kind.AGENT, keep=initial.get("members", [])),
                help_text="Members read the board, and write to it with no approval.",
            ),
            "lifetime_days": ReviewScheduleForm().fields["lifetime_days"],
        }


class FactForm(Form):
    def __init__(self, data: Any, ontology: Ontology, scopes: Iterable[Scope], **options: Any) -> None:
        super().__init__(data, **options)
        relations = [
            (each.name, f"{each.name}: {each.source} to {each.target or 'a value'}") for each in ontology.relations
        ]
        self.fields = {
            "subject": forms.CharField(help_text="What the fact is about, as type:name, such as person:Asha."),
            "relation": forms.ChoiceField(choices=relations),
            "object": forms.CharField(help_text="The other end: another type:name, or a plain value."),
            "scope": scope_field(scopes),
        }
