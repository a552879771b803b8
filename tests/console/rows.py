"""Pressing the buttons on a row of My memory or of a review."""

import re

from tests.console.forms import text_of


class Rows:
    def __init__(self, world, handle, address, *, in_review=True):
        self.browser, self.in_review = world.browser(handle), in_review
        self.path = world.scope(address).review_path if in_review else f"/admin/memory/?scope={address}"

    @property
    def text(self):
        return text_of(self.browser.get(self.path))

    def press(self, verb, entry, into=None, **fields):
        fields |= {"verb": verb, "entry": entry["id"], "version": entry["version"]}
        if into:
            fields |= {"into": into["id"], "into_version": into["version"]}
        path = f"{self.path}decide/" if self.in_review else f"/admin/entries/{entry['id']}/tend/"
        return text_of(self.browser.post(path, fields, headers={"HX-Request": "true"}))

    def finish(self, **fields):
        seen_at = re.search('name="seen_at" value="(.*?)"', self.browser.get(self.path).content.decode())[1]
        return text_of(self.browser.post(f"{self.path}finish/", {"seen_at": seen_at, **fields}, follow=True))

    def signals(self):
        """By entry id, for the rows that have any."""
        rows = self.browser.get(self.path).context["rows"]
        return {str(row.entry.id): [each.type for each in row.signals] for row in rows if row.signals}
