"""Runs the code that a page of the docs shows."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_howto(doc_name, **globals):
    """Runs the page's Python blocks in order, in one namespace, and returns it. Name the page with or without .md."""
    page = DOCS / f"{doc_name.removesuffix('.md')}.md"
    text = page.read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))
    assert blocks, f"{page.name} has no Python."
    namespace = {"__name__": "__main__", **globals}
    for block in blocks:
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback gives the page's own line
        exec(compile(padding + block[1], str(page), "exec"), namespace)
    return namespace


def commands_in(doc_name):
    """The arguments of each `memgov` command in the page's shell blocks."""
    blocks = re.findall(r"^```sh\n(.*?)^```$", (DOCS / f"{doc_name}.md").read_text(), re.MULTILINE | re.DOTALL)
    return [shlex.split(line, comments=True)[1:] for line in "".join(blocks).splitlines() if line.startswith("memgov ")]
