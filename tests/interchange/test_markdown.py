import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memgov.interchange.markdown import read_markdown

EVERYTHING = """\
---
title: Notes
---
Opening words,
on two lines.

# Home
## Food
- Likes [dosa](https://example.com/dosa "best")
  - with chutney
\t- never with ketchup
* [ ] Buy rice

1. First see [the guide][g]

Setext
------
| Name | Role |
|---|---|
| Mira | CTO \\| founder | extra |
| Bo | |

```sh
# no heading
```

***
> Quoted.

[g]: https://example.com/guide
"""


def test_bullets_paragraphs_and_rows_become_blocks_under_their_headings():
    assert [(each.start + 1, each.section, each.text) for each in read_markdown(EVERYTHING).blocks] == [
        (1, None, "---\ntitle: Notes\n---"),
        (4, None, "Opening words,\non two lines."),
        (9, "Home > Food", 'Likes [dosa](https://example.com/dosa "best")\n- with chutney\n  - never with ketchup'),
        (12, "Home > Food", "[ ] Buy rice"),
        (14, "Home > Food", "First see [the guide][g]"),
        (20, "Home > Setext", "Name: Mira; Role: CTO | founder; extra"),
        (21, "Home > Setext", "Name: Bo"),
        (23, "Home > Setext", "```sh\n# no heading\n```"),
        (28, "Home > Setext", "> Quoted."),
        (30, "Home > Setext", "[g]: https://example.com/guide"),
    ]


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + EVERYTHING, *(EVERYTHING.replace("\n", each) for each in ("\r\n", "\r", " \n")), EVERYTHING.rstrip()],
    ids=["bom", "crlf", "cr", "trailing spaces", "no last newline"],
)
def test_how_a_file_is_saved_changes_nothing(saved):
    assert [each.digest for each in read_markdown(saved).blocks] == [e.digest for e in read_markdown(EVERYTHING).blocks]


LINES = [
    "W",
    "",
    "- W",
    "  - W",
    "    W",
    "1. W",
    "# W",
    "===",
    "---",
    "```",
    "> W",
    "| W | W |",
    "|-|-|",
    "[W]: W",
    "<!-- W",
]


@given(st.lists(st.sampled_from([*LINES, "- " + "W " * 900]), max_size=14))
def test_no_word_is_lost_and_no_block_is_too_long(lines):
    numbers = iter(range(10**6))
    text = re.sub("W", lambda _: f"w{next(numbers)}x", "\n".join(lines))
    document = read_markdown(text)
    kept = [*(each.section for each in document.headings), *(f"{b.text} {b.header}" for b in document.blocks)]
    assert set(re.findall(r"w\d+x", " ".join(kept))) == set(re.findall(r"w\d+x", text))
    assert all(len(each.text) <= 8000 for each in document.blocks)
