"""These forms take a new source, and turn an upload into the file that the actions expect."""

import base64
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from corrections.actions.sources import DEFAULT_REFRESH_HOURS
from corrections.sources.documents import FORMATS
from memgov.console.forms.base import Form
from memgov.console.forms.people import checkbox_field

ACCEPTED = ",".join(FORMATS)


def as_source_file(upload: UploadedFile) -> dict[str, Any]:
    return {"path": upload.name, "content_base64": base64.b64encode(upload.read()).decode()}


class SourceForm(Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "Support handbook", "dir": "auto"}))
    scopes = checkbox_field(required=True, label="Scopes whose memory must agree with it")
    file = forms.FileField(
        required=False, widget=forms.FileInput({"accept": ACCEPTED}), help_text="Markdown, text, HTML, PDF or DOCX."
    )
    url = forms.CharField(required=False, max_length=2000, label="Or a URL")
    refresh_hours = forms.IntegerField(
        required=False, min_value=1, initial=DEFAULT_REFRESH_HOURS, label="Hours between fetches of the URL"
    )

    def __init__(self, data: Any, files: Any, addresses: list[str], chosen: str) -> None:
        super().__init__(data, files, initial={"scopes": addresses if len(addresses) == 1 else [chosen]})
        self.fields["scopes"].choices = [(each, each) for each in addresses]  # type: ignore[attr-defined]

    def clean(self) -> None:
        if "file" not in self.errors and bool(self.cleaned_data.get("file")) == bool(self.cleaned_data.get("url")):
            self.add_error("file", "Choose a file or give a URL, but not both.")

    def new_source(self) -> dict[str, Any]:
        given = self.cleaned_data
        fields = {name: given[name] for name in ("name", "scopes", *(("url", "refresh_hours") if given["url"] else ()))}
        return fields | ({"file": as_source_file(given["file"])} if given["file"] else {})
