"""This package turns an uploaded document into blocks of plain text that keep their heading and page."""

import json
import os
import subprocess
import sys

from corrections.sources.documents.blocks import EMPTY, TOO_LARGE, Block, Unreadable, build_blocks, decode
from corrections.sources.documents.layout import read_text
from corrections.sources.documents.markup import read_docx, read_html, read_markdown
from corrections.sources.documents.pdf import read_pdf

__all__ = ["FORMATS", "Block", "Unreadable", "read_document", "read_with_limits"]

FORMATS: dict[str, str] = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".pdf": "pdf",
    ".docx": "docx",
}
MAX_SECONDS = 100
MAX_MEMORY = 2 * 1024**3  # This counts address space, which is more than the memory in use.


def read_document(content: bytes, format: str) -> list[Block]:
    """The document is read in this process, with no cap on time or memory."""
    if not content:
        raise Unreadable(EMPTY)
    if format in ("pdf", "docx"):
        return build_blocks(read_pdf(content) if format == "pdf" else read_docx(content))
    read = {"markdown": read_markdown, "text": read_text, "html": read_html}[format]
    return build_blocks(read(decode(content)))


def read_with_limits(content: bytes, format: str) -> list[Block]:
    """The document is read in a child process, which is stopped when it takes too much time or memory."""
    command = [sys.executable, "-P", "-m", __name__, format, str(MAX_SECONDS), str(MAX_MEMORY)]
    # The child finds the same code as this process, and inherits none of its secrets.
    environment = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    try:
        child = subprocess.run(command, input=content, capture_output=True, timeout=MAX_SECONDS, env=environment)
    except subprocess.TimeoutExpired:
        raise Unreadable(TOO_LARGE) from None
    if child.returncode:
        raise Unreadable(
            "The file could not be read, because it is damaged or needs too much memory. "
            "Save a new copy, or split it into smaller documents, and upload it again."
        )
    answer = json.loads(child.stdout)
    if "refusal" in answer:
        raise Unreadable(answer["refusal"])
    return [Block(**fields) for fields in answer["blocks"]]
