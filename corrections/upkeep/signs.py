"""What an entry's own words say about where it belongs. The patterns are English."""

import re

SPRAWLING_LIST = 12  # items

_PROJECT_STATE = re.compile(
    r"""\b(?:
        (?:currently|now|still|am|is|are|['’]m|['’]re)
            \ (?:working\ on|debugging|migrating|refactoring|drafting|waiting\ (?:on|for))
      | (?:next\ steps?|to-?do|status|progress|blockers?|remaining)\ ?:
      | next\ step\ is | in\ progress | blocked\ (?:on|by) | left\ off | \d{1,3}\ ?%\ (?:done|complete)
      | (?:this|next|current)\ sprint | sprint\ \d | (?:is|are)\ due\ (?:on|by|tomorrow|next|this)
      | (?:pr|pull\ request|ticket|issue|bug)\ \#?(?:[a-z]+-)?\d | (?:step|phase)\ \d+\ of\ \d
      | (?:open|pending)\ (?:tasks|tickets|prs) | (?:on|to)\ (?:the\ )?branch\ \S+[/-]
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]", re.MULTILINE)
_SEPARATOR = re.compile(r"[,;]\s|[、،\N{FULLWIDTH COMMA}]")
_LONGEST_ITEM = 4  # words; a longer piece between commas is a clause


def is_project_state(text: str) -> bool:
    return bool(_PROJECT_STATE.search(text))


def list_length(text: str) -> int:
    """Its bullets, or else its longest run of short pieces between commas."""
    longest = run = 0
    for piece in _SEPARATOR.split(text):
        run = run + 1 if len(piece.split()) <= _LONGEST_ITEM and len(piece) < 60 else 1
        longest = max(longest, run)
    return max(len(_BULLET.findall(text)), longest)
