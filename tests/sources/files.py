"""These helpers build small PDF and DOCX files from the same list of pieces.

A piece is a paragraph ("Text."), a heading ("# Title", "## Section"), a list item ("- Item", "  - Nested item"),
a table (a list of rows, each a list of cells), PAGE_BREAK or SCAN.
"""

import io
from html import escape

import docx
from PIL import Image as Picture
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Image, PageBreak, Paragraph, SimpleDocTemplate, Table

PAGE_BREAK = object()
SCAN = object()  # This piece is a picture with no text.


def _picture():
    file = io.BytesIO()
    Picture.new("L", (200, 200), 200).save(file, "PNG")
    file.seek(0)
    return file


def make_pdf(*pieces, header="", password=None, repeat_table_header=True):
    """The pieces flow over the pages, and a header brings page numbers with it."""
    styles, story, file = getSampleStyleSheet(), [], io.BytesIO()
    body = styles["BodyText"]
    for piece in pieces:
        if piece is PAGE_BREAK:
            story.append(PageBreak())
        elif piece is SCAN:
            story.append(Image(_picture()))
        elif isinstance(piece, list):
            cells = [[Paragraph(escape(cell), body) for cell in row] for row in piece]
            story.append(Table(cells, repeatRows=int(repeat_table_header), spaceBefore=8, spaceAfter=8))
        elif piece.startswith("#"):
            marks, text = piece.split(" ", 1)
            story.append(Paragraph(escape(text), styles[f"Heading{len(marks)}"]))
        elif piece.lstrip().startswith("- "):
            indent = 12 + 9 * piece.index("-")
            style = body.clone("Item", bulletIndent=indent, leftIndent=indent + 12)
            story.append(Paragraph(escape(piece.lstrip()[2:]), style, bulletText="•"))
        else:
            story.append(Paragraph(escape(piece), body))

    def decorate(canvas, document):
        if header:
            canvas.setFont("Helvetica", 9)
            canvas.drawString(72, 805, header)
            canvas.drawString(280, 36, f"Page {document.page}")

    SimpleDocTemplate(file, encrypt=password).build(story, onFirstPage=decorate, onLaterPages=decorate)
    return file.getvalue()


def make_plain_pdf(*pages):
    """Each page is a string whose lines are drawn one under another in one font."""
    file = io.BytesIO()
    canvas = Canvas(file)
    for page in pages:
        canvas.setFont("Helvetica", 10)
        for number, line in enumerate(page.splitlines()):
            canvas.drawString(72, 770 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def make_docx(*pieces, merge=()):
    """Each pair of (row, column) corners in `merge` becomes one cell of the last table."""
    document, file = docx.Document(), io.BytesIO()
    for piece in pieces:
        if piece is PAGE_BREAK:
            document.add_page_break()
        elif piece is SCAN:
            document.add_picture(_picture())
        elif isinstance(piece, list):
            table = document.add_table(0, len(piece[0]))
            for row in piece:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        elif piece.startswith("#"):
            marks, text = piece.split(" ", 1)
            document.add_heading(text, len(marks))
        elif piece.lstrip().startswith("- "):
            document.add_paragraph(piece.lstrip()[2:], "List Bullet 2" if piece.index("-") else "List Bullet")
        else:
            document.add_paragraph(piece)
    for first, last in merge:
        table.cell(*first).merge(table.cell(*last))
    document.save(file)
    return file.getvalue()
