from corrections.cards.proposals import MAX_PROSE_CHARS
from memgov.console.forms.base import Form, TextArea


class CorrectionForm(Form):
    text = TextArea(
        label="Correct an agent",
        required=True,
        max_length=MAX_PROSE_CHARS,
        rows=1,
        placeholder="Say what is right, such as: refunds are 45 days now, not 30",
    )
