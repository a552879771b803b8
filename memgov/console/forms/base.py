from typing import Any

from django import forms


class Form(forms.Form):
    template_name = "console/parts/form.html"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class TextArea(forms.CharField):
    """This field takes several lines of text, and undoes the CRLF that browsers send for each line break."""

    def __init__(self, *, rows: int = 2, placeholder: str = "", **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder, "dir": "auto"})
        super().__init__(widget=widget, **{"required": False, **options})

    def to_python(self, value: Any) -> str:
        return as_typed(super().to_python(value) or "")


def as_typed(text: str) -> str:
    """The result is what a text box would send back if it held `text` and nobody edited it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
