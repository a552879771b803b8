"""Each format gives the same passages, and a file that cannot be read is refused with the cause."""

import io
import zipfile

import pypdfium2
import pytest
from reportlab.pdfgen.canvas import Canvas

from corrections.sources import documents
from corrections.sources.documents import FORMATS, Block, Unreadable, read_document, read_with_limits
from tests.sources.files import PAGE_BREAK, SCAN, make_docx, make_pdf, make_plain_pdf

LONG = "Annual plans are refundable within 30 days of the first purchase, " * 3 + "and never after that."
PIECES = [
    "# Handbook",
    "## Refunds",
    LONG,
    "Ask Dr. Lee first. We never refund:",
    "- Gift cards",
    "- Subscriptions bought:",
    "  - Through a reseller",
    "- Workshops",
    "## Plans",
    [["Plan", "Price per seat", "Storage"], ["Team", "$18", "250 GB"], ["Free", "", "1 GB"]],
    "Guests are free.",
]
MARKDOWN = f"""---
title: Left out
---
# Handbook
## Refunds
{LONG}

Ask Dr. Lee **first**. We [never](https://example.com) refund:

- Gift cards
- Subscriptions bought:
  - Through a `reseller`
- Workshops ~~and training~~

## Plans
| Plan | Price per seat | Storage |
|---|---|---|
| Team | $18 | 250 GB |
| Free | | 1 GB |

Guests are free.
"""
TEXT = """Handbook
========

REFUNDS

Annual plans are refundable within 30 days of the first purchase, Annual
plans are refundable within 30 days of the first purchase, Annual plans
are refundable within 30 days of the first purchase, and never after that.

Ask Dr. Lee first. We never refund:
  * Gift cards
  * Subscriptions bought:
      (a) Through a reseller
  * Workshops

PLANS

Plan   Price per seat   Storage
----   --------------   -------
Team   $18              250 GB
Free                    1 GB

Guests are free.
"""


def texts(content, format):
    return [block.text for block in read_document(content.encode() if isinstance(content, str) else content, format)]


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("ending", "make"),
    [
        (".md", MARKDOWN.encode),
        (".markdown", lambda: MARKDOWN.replace("\n", "\r\n").encode("utf-8-sig")),
        (".txt", TEXT.encode),
        (".pdf", lambda: make_pdf(*PIECES)),
        (".docx", lambda: make_docx(*PIECES, SCAN)),
    ],
)
def test_every_format_gives_the_same_blocks(ending, make):
    page = 1 if ending == ".pdf" else None
    blocks = read_document(make(), FORMATS[ending])
    assert [(block.text, block.heading.title(), block.page, block.is_row) for block in blocks] == [
        (LONG, "Handbook > Refunds", page, False),
        ("Ask Dr. Lee first.", "Handbook > Refunds", page, False),
        ("We never refund: Gift cards", "Handbook > Refunds", page, False),
        ("We never refund: Subscriptions bought: Through a reseller", "Handbook > Refunds", page, False),
        ("We never refund: Workshops", "Handbook > Refunds", page, False),
        ("Plan: Team; Price per seat: $18; Storage: 250 GB", "Handbook > Plans", page, True),
        ("Plan: Free; Storage: 1 GB", "Handbook > Plans", page, True),
        ("Guests are free.", "Handbook > Plans", page, False),
    ]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>A</title><nav>B</nav><script>C</script><template><p>D</p></template><p>Shown", ["Shown"]),
        ("<p>One <b hidden>A</b>two<!-- B --> three<div style='DISPLAY: none'>C</div>", ["One two three"]),
        ("<div>One<br>Two<br>goes on<section>Three</section>Four</div>", ["One", "Two goes on", "Three", "Four"]),
        ("<body>One</body></html><p>Two", ["One", "Two"]),
        ("<p>Of\ufb01ce re&shy;funds&nbsp; \0cost ½", ["Office refunds cost ½"]),
        ("<p>Pay $25<sup><a href='#note'>1</a></sup> or $30<sup>2</sup>", ["Pay $25 or $30^2"]),
        ("<dl><dt>Late checkout<dd>$40</dl>", ["Late checkout: $40"]),
        ("<p>Call us:<p>It is free.", ["Call us:", "It is free."]),
        (
            "<p>In the U.S. Virgin Islands:<ol><li>No tax<li>No fee</ol>",
            [f"In the U.S. Virgin Islands: No {x}" for x in ("tax", "fee")],
        ),
        ("<table><tr><td>One<tr><td>Two</table>", ["One", "Two"]),
        ("<table><tr><td><p>One<p>Two<td>Three</table>", ["One", "Two", "Three"]),
        (
            "<table><tr><th rowspan=2>Plan<th colspan=2>Price<tr><th>monthly<th>yearly"
            "<tr><td rowspan=2>Team<td>$1<td>$10<tr><td colspan=2>Free</table>",
            ["Plan: Team; Price monthly: $1; Price yearly: $10", "Plan: Team; Price monthly: Free; Price yearly: Free"],
        ),
    ],
)
def test_html_gives_what_a_reader_sees(html, expected):
    assert texts(html, "html") == expected


def test_markdown_typed_with_no_break_spaces_keeps_its_headings():
    assert read_document("#\xa0Plans\n-\xa0Free".encode(), "markdown") == [Block("Free", "Plans", None)]


def test_a_long_heading_is_cut():
    assert read_document(f"# {'x' * 200}\n## B\nRule.".encode(), "markdown") == [
        Block("Rule.", "x" * 120 + " > B", None)
    ]


def test_a_merged_docx_cell_counts_in_each_of_its_rows():
    content = make_docx([["Plan", "Term"], ["Team", "Month"], ["", "Year"]], merge=[((1, 0), (2, 0))])
    assert texts(content, "docx") == ["Plan: Team; Term: Month", "Plan: Team; Term: Year"]


@pytest.mark.parametrize(
    "rules",
    [
        ["Refunds over $250 need the approval of a shift lead", "Never share a password", "iOS 17 is required"],
        ["refunds over $250 need the approval of a shift lead", "never share a password"],
        ["Refunds over $250 need approval.", "1.2 Never share a password.", "1.3 Log every call."],
    ],
)
def test_one_rule_a_line_stays_apart(rules):
    assert texts("\n".join(rules), "text") == rules
    assert texts(make_plain_pdf("\n".join(rules)), "pdf") == rules


def test_a_short_line_with_nothing_under_it_is_not_lost_as_a_heading():
    assert read_document(b"No cash refunds\n\nTrials\n\nThey last 14 days.", "text") == [
        Block("No cash refunds", "", None),
        Block("They last 14 days.", "Trials", None),
    ]


def test_a_pdf_paragraph_is_joined_over_hyphens_and_pages():
    content = make_plain_pdf(
        "A workspace with an unpaid subscrip-\ntion is only kept as a read-\nonly copy until the",
        "Payments team closes it.\n\nGuests are free.",
    )
    assert read_document(content, "pdf") == [
        Block(
            "A workspace with an unpaid subscription is only kept as a read-only copy until the "
            "Payments team closes it.",
            "",
            1,
        ),
        Block("Guests are free.", "", 2),
    ]


@pytest.mark.parametrize("repeat", [True, False])
def test_a_pdf_table_keeps_its_header_over_pages_and_running_lines_are_dropped(repeat):
    note = "It is refunded in full when the customer asks for it within the first month"
    rows = [
        [f"Plan {number} for teams that have outgrown the plan before it", note, f"${number}"] for number in range(40)
    ]
    content = make_pdf([["Plan", "Note", "Fee"], *rows], header="Staff handbook", repeat_table_header=repeat)
    blocks = read_document(content, "pdf")
    assert [block.text for block in blocks] == [f"Plan: {plan}; Note: {note}; Fee: {fee}" for plan, note, fee in rows]
    assert (blocks[0].page, blocks[-1].page) == (1, 3)


def test_a_turned_page_is_read_without_its_watermark_and_drawn_bullets_make_items():
    file = io.BytesIO()
    canvas = Canvas(file)
    canvas.drawString(72, 700, "Never ask for:")
    canvas.circle(80, 689, 2, fill=1)
    canvas.drawString(90, 685, "A password")
    canvas.rotate(45)
    canvas.drawString(400, 100, "Draft")
    canvas.showPage()
    canvas.rotate(90)
    canvas.drawString(72, -100, "Calls are logged in the")
    canvas.drawString(72, -114, "help desk.")
    canvas.save()
    assert texts(file.getvalue(), "pdf") == ["Never ask for: A password", "Calls are logged in the help desk."]


def test_a_footnote_mark_in_a_pdf_does_not_change_a_number():
    file = io.BytesIO()
    canvas = Canvas(file)
    canvas.drawString(72, 700, "The fee is $25")
    canvas.setFontSize(8)
    canvas.drawString(72 + canvas.stringWidth("The fee is $25", "Helvetica", 12), 703, "1")
    canvas.save()
    assert texts(file.getvalue(), "pdf") == ["The fee is $25^1"]


def test_the_pages_beside_a_scanned_one_are_read():
    content = make_pdf("Guests are free.", PAGE_BREAK, SCAN, PAGE_BREAK, "Trials last 14 days.")
    assert read_document(content, "pdf") == [Block("Guests are free.", "", 1), Block("Trials last 14 days.", "", 3)]


def blank_pdf(pages):
    document, file = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(pages):
        document.new_page(100, 100).close()
    document.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("format", "make", "cause"),
    [
        ("pdf", lambda: make_pdf(SCAN, PAGE_BREAK, SCAN, PAGE_BREAK, "Secret rule."), "is a scan"),
        ("pdf", lambda: make_pdf("Secret rule.", password="open"), "is encrypted"),
        ("pdf", lambda: make_pdf("Secret rule.")[:300], "is damaged"),
        ("pdf", lambda: blank_pdf(1), "has no text"),
        ("pdf", lambda: blank_pdf(2001), "over 2,000 pages"),
        ("docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("docx", lambda: b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "old .doc format"),
        ("docx", lambda: zipped("xl/workbook.xml", "Secret"), "is damaged"),
        ("docx", lambda: zipped("word/document.xml", bytes(101 * 1024**2)), "too large"),
        ("docx", make_docx, "has no text"),
        ("markdown", lambda: make_pdf("Secret rule."), "not what the ending"),
        ("markdown", lambda: b"", "has no text"),
        ("html", lambda: b"<script>Secret</script>", "has no text"),
        ("html", lambda: b"<div>" * 5000 + b"Secret", "too complex"),
        ("text", lambda: "Secret café".encode("cp1252"), "not UTF-8"),
        ("text", lambda: "Secret".encode("utf-16"), "not UTF-8"),
        ("text", lambda: b"Secret " * 600_000, "over 4 million characters"),
    ],
)
def test_a_refusal_names_the_cause_and_quotes_nothing(format, make, cause):
    with pytest.raises(Unreadable, match=cause) as refusal:
        read_document(make(), format)
    assert "Secret" not in str(refusal.value)


def test_the_child_process_gives_the_same_blocks_and_refusals():
    content = make_pdf(*PIECES)
    assert read_with_limits(content, "pdf") == read_document(content, "pdf")
    with pytest.raises(Unreadable, match="is damaged, or its content"):
        read_with_limits(b"Plain text", "pdf")


@pytest.mark.parametrize(("cap", "value", "cause"), [("MAX_SECONDS", 0, "too large"), ("MAX_MEMORY", 1, "much memory")])
def test_a_child_that_passes_a_cap_is_stopped(monkeypatch, cap, value, cause):
    monkeypatch.setattr(documents, cap, value)
    with pytest.raises(Unreadable, match=cause):
        read_with_limits(b"Guests are free.\n" * 200_000, "text")
