"""Reading a page and sending its forms back, as a browser would."""

import html
from html.parser import HTMLParser

from django.utils.html import strip_tags


def text_of(response, status=200):
    assert response.status_code == status, response.status_code
    return " ".join(html.unescape(strip_tags(response.content.decode())).split())


def fields_of(response):
    """What the page's fields would send if they were left alone."""
    parser = _Fields()
    parser.feed(response.content.decode())
    return parser.values


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "input" and name and "disabled" not in given:
            if given.get("type") != "checkbox":
                self.values[name] = given.get("value", "")
            elif "checked" in given:
                self.values.setdefault(name, []).append(given.get("value", "on"))
        elif tag == "select":
            self.select = name
        elif tag == "option" and self.select and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given.get("value", "")
        elif tag == "textarea":
            self.textarea, self.values[name] = name, ""

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] += data.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.textarea = None


def submit(browser, path, typed, to=None):
    """Opens the page, types over some of its fields and sends the form."""
    return browser.post(to or path, fields_of(browser.get(path)) | typed)
