from collections.abc import Iterable
from typing import Any

from django import forms

from memgov.console.forms.base import Form
from memgov.console.forms.cards import ConditionField
from memgov.gateway.context.build import DEFAULT_BUDGET
from memgov.store.conditions import from_words
from memgov.tenancy.models import Mode, Principal

MODES = [(Mode.MAIN, "In a conversation"), (Mode.SCHEDULED, "On a schedule"), (Mode.SUBAGENT, "As a subagent")]


class RecallForm(Form):
    question = forms.CharField(
        label="When asked",
        required=False,
        max_length=8000,
        widget=forms.TextInput({"dir": "auto", "autofocus": True}),
        help_text="Leave it empty to see what a session starts with.",
    )
    agent = forms.ChoiceField(
        label="Reading as", required=False, error_messages={"invalid_choice": "Choose one of the agents listed."}
    )
    user = forms.CharField(label="For the user (a handle, optional)", required=False, max_length=64)
    as_of = forms.DateTimeField(
        label="As memory stood on (optional)", required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )
    where = ConditionField("Asked for (optional)", "region: eu")
    mode = forms.ChoiceField(label="The agent is working", required=False, choices=MODES)
    task = forms.CharField(label="A session’s task (optional)", required=False, max_length=200, empty_value=None)
    budget_tokens = forms.IntegerField(
        label="A session’s size limit, in tokens",
        required=False,
        min_value=1,
        widget=forms.NumberInput({"placeholder": DEFAULT_BUDGET}),
    )

    def __init__(self, data: Any, agents: Iterable[Principal], **options: Any) -> None:
        super().__init__(data, **options)
        self.agents = {agent.handle: agent for agent in agents}
        choices = [("", "Me"), *((handle, str(agent)) for handle, agent in self.agents.items())]
        self.fields["agent"].choices = choices  # type: ignore[attr-defined]

    @property
    def is_session_start(self) -> bool:
        return "start" in self.data or not self.data.get("question", "").strip()

    @property
    def uses_more(self) -> bool:
        """Says whether any of the folded fields is filled in."""
        is_other_mode = self.data.get("mode", "") not in ("", Mode.MAIN)
        return is_other_mode or any(self.data.get(name) for name in ("where", "task", "budget_tokens"))

    def clean_where(self) -> dict[str, str] | None:
        where = from_words(self.cleaned_data["where"])
        if any(len(values) > 1 for values in where.values()):
            raise forms.ValidationError("A question is asked in one place, so give one value for each name.")
        return {name: values[0] for name, values in where.items()} or None

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("as_of") and self.is_session_start:
            self.add_error("as_of", "A session’s start is shown only as it is now. Clear the date, or ask a question.")
        if data.get("user") and data.get("agent") == "":
            self.add_error("user", "Choose the agent that acts for them.")
