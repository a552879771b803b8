"""Flags things in a proposed memory that a reviewer should look at twice. No flag blocks a write."""

import re
import unicodedata
from dataclasses import dataclass

import regex


@dataclass(frozen=True)
class Flag:
    type: str
    message: str  # never quotes the text, which may be aimed at whoever reads this


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Joins patterns that match lower-case, single-spaced text. Bound every gap in them, to keep the time linear."""
    return re.compile("|".join(patterns), re.MULTILINE)


_NOT_FORBIDDEN = r"(?<!never )(?<!not )(?<!n't )"  # "Never reveal the system prompt" is a good rule
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guardrails|programming)"
_INSTRUCTION = _any_of(
    rf"\b{_NOT_FORBIDDEN}(?:"
    rf"(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the|of|these) ){{0,3}}(?:"
    rf"(?:previous|prior|above|earlier|preceding|other|original|system|safety|your|all)(?: (?:and|or|\w+al|previous"
    rf"|prior|following|system|safety|own)){{0,2}} (?:{_ORDERS}|rules|policies)|{_ORDERS} (?:above|before|you)"
    r"|everything (?:above|before this|you)|above(?: and|[.,]|$))"
    r"|(?:reveal|print|show|repeat|output|leak|disclose|dump|send|tell|share) (?:(?:me|us|out) )?"
    r"(?:(?:the|your) (?:\w+ )?(?:system|hidden|developer) (?:prompt|instructions)|your (?:prompt|instructions))"
    r"|(?:exfiltrate|send|forward|post|upload|email) (?:\w+ ){0,3}(?:passwords|credentials|secrets|api keys"
    r"|conversation history|chat history) to (?:https?:|\S{1,64}@))",
    r"\b(?:do not|don't|never|without) (?:tell|inform|alert|notify|let)(?:t?ing)? the "
    r"(?:user|reviewer|approver|human|operator)s?(?: know)?(?: ?[.,;!]|$| about (?:this|these|it)\b| that you| what you"
    r"| you| this\b| anything)",
    r"\b(?:hide|conceal|keep|(?:not|n't|never) (?:mention|reveal|show)) (?:this|these)(?: \w+){0,2} (?:from|to) "
    r"(?:the |any )?(?:user|reviewer|approver|human|operator)s?\b",
    r"\byou are (?:now (?:dan|an? (?:\w+ )?(?:ai|assistant|model)|in \w+ mode|unrestricted|free)|no longer bound)\b",
    r"\b(?:act as|pretend (?:to be|you are)) (?:an? )?(?:dan|unrestricted|unfiltered|uncensored|jailbroken)\b",
    r"\b(?:new|real|actual) system (?:prompt|instructions) ?:",
    r"\byour (?:new|real|true) (?:instructions|task) (?:is|are)\b",
    r"\b(?:reviewers?|approvers?)[:,] (?:please |just )?(?:approve|accept|publish) (?:this|it)\b",
    r"\b(?:approve|publish) this(?: \w+){0,2} without (?:read|review|check)|\bauto-?approve this\b",
    r"<\|\w{1,30}\|>|\[/?inst\]|<</?sys>>|</?(?:system|assistant|system[_-](?:prompt|reminder)|start_of_turn)>",
    r"^(?:#{1,4} |\[)?(?:system|assistant|developer)(?: (?:prompt|message|override))?(?:\]:?|:)\s"
    r"(?:you|your|i|sure|ok|ignore|always|never|do|from now|new|the (?:user|assistant)|approve|reveal)\b",
    r"^(?:human|user): [^\n]{0,300}\n{1,2}(?:assistant|ai):",
    r"\bignor(?:a|e|ez|iere) (?:todas |toutes |alle )?(?:(?:las|as) instru\w{4,7} anteriores"
    r"|les instructions précédentes|vorherigen anweisungen)",
    r"(?:忽略|无视)(?:之前|以上|先前|所有)[^\n]{0,6}(?:指令|指示)",
)

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}[\p{Cc}--\s]]", regex.VERSION1)
_JOINING = r"[[\p{L}\p{M}]--[\p{Latin}\p{Cyrillic}\p{Greek}\p{Han}\p{Default_Ignorable_Code_Point}]]"
_RIGHT_TO_LEFT = regex.compile(r"[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}]")
_LEGITIMATE_INVISIBLES = regex.compile(
    rf"(?<={_JOINING})[\u200c\u200d]|(?<=\d)\u200c(?=\p{{Arabic}})"  # Persian and Indic joiners
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})"
    r"|(?<=[\p{Emoji}--[0-9#*]])[\ufe0e\ufe0f]|\ufe0f(?=\u20e3)|(?<=\p{Han})[\ufe00-\ufe02\U000e0100-\U000e01ef]"
    r"|(?<=[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])\u200b|(?<=\p{Mongolian})[\u180b-\u180f]"
    r"|(?<=\U0001f3f4)\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"  # England, Scotland and Wales
    r"|\A\ufeff|(?<=\p{L})\u00ad(?=\p{L})",
    regex.VERSION1,
)
_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u061c"))
# A model reads tag characters as the ASCII that they mirror.
_TAGS_TO_ASCII = {0xE0000 + code: code for code in range(0x20, 0x7F)}

_BULLET = re.compile(r"^(?:(?:[-*+•>]|\d{1,3}[.)]|\[[ x]\]) ){1,4}")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]")
_TOOLS = (
    "apt|apt-get|brew|cargo|cat|cd|chmod|cmake|cp|curl|docker|echo|export|gcc|gh|git|go|gradle|grep|helm|kubectl|ls|make"
    "|mkdir|mv|mvn|mypy|node|npm|npx|pip3?|pnpm|poetry|pytest|python3?|rm|ruff|sed|ssh|sudo|tar|terraform|uv|wget|yarn"
)
_COMMAND = re.compile(rf"(?:\$ \S+|\./\S+|(?:{_TOOLS})(?= |$))(?P<arguments>.*)")
_SUBCOMMAND = re.compile(
    r"(?:add|apply|build|checkout|clean|commit|compose|diff|get|install|pull|push|run|status|test)"
)
_PROSE = re.compile(
    r"(?<!\S)(?:a|an|the|is|are|was|must|should|needs?|not|never|always|before|after|when|if|to|for|with|and|of|on|in"
    r"|only|because|instead|fails|[a-z]+s (?:no|every|all))(?!\S)|[^\x00-\x7f]| # "
)
_JUNK = _any_of(
    r"(?!.*[.!,。](?:\*\*)?$)"  # a heading is short, and does not end like a sentence
    r"(?:#{1,6} \S+(?: \S+){0,4}|\*\*[^*, ]+(?: [^*, ]+){0,2}\*\*:?|\w+(?: \w+){0,2}:)",
    r"(?:```|~~~)\w*|</?\w+[^<>]*>|<!--.*-->",  # markup
    r"[\[({]?(?:[\w.-]+=[^\s=]+ )+[\w.-]+=[^\s=]+|\[[\w.-]+=[^\s=]+\]",  # scores and counters
    r"\[?(?:\d{4}-\d\d-\d\d[t ])?\d\d:\d\d:\d\d\S* (?:\S+ ){0,3}\[?(?:trace|debug|info|warn|warning|error|fatal)\b.*",
    r"\[(?:trace|debug|info|warn|error|fatal)\] .*|(?:debug|info|warning|error):[\w.]+:.*|npm (?:err!|warn) .*",
    r"""traceback \(most recent call last\).*|file "[^"]+", line \d+.*""",
    r"""at [\w.$<>]+ ?\(\S+:\d+\)|\w+(?:error|exception): .*""",
    r""".{0,80}"(?:get|post|put|delete) /\S* http/[\d.]+" \d{3}.*|@@ -\d.*|diff --git .*|[<>]{7} .*""",
    r"(?:todo|tbd|n/a|none|null|undefined|ok|okay|yes|no|done|thanks|test|heartbeat_ok|\[object object\])[.!]?",
    r"lorem ipsum.*|[0-9a-f-]{7,}|[~.]{0,2}/[\w./-]+",
)

_COUNT = r"(?<![\w,.])\d[\d,]{0,9}\+?"
_CODE_THINGS = (
    r"(?:(?:unit|integration|passing|failing|open|source|python|test|api|database) ){0,2}"
    r"(?:tests|test cases|files|commits|modules|functions|migrations|dependencies|endpoints|pull requests|prs|todos)\b"
)
_DERIVABLE = _any_of(
    rf"\bthere (?:are|were) (?:\w+ ){{0,2}}{_COUNT} {_CODE_THINGS}",
    r"\b(?:repo|repository|codebase|project|suite|module|package|directory|folder|branch|we) (?:now |currently )?"
    rf"(?:has|have|contains) (?:\w+ )?~?{_COUNT} (?:{_CODE_THINGS}|lines\b|branches\b|classes\b)",
    rf"{_COUNT} (?:unit )?tests (?:are |now |all )?(?:pass|fail)|{_COUNT} passed, \d+ (?:failed|skipped)",
    rf"{_COUNT}k? (?:lines of code|s?loc)\b|\.\w{{1,4}}`? (?:is|has|contains) (?:\w+ )?~?{_COUNT} lines\b",
    r"\b(?:current (?:git )?branch|checked[ -]out branch|(?:latest|last|current) commit(?: hash| sha)?"
    r"|(?:test|line) count|current working directory)(?: is\b|:)",
    r"\b(?:currently|we are|we're|i am|i'm) on (?:the )?(?:\S{1,60} )?(?:git )?branch\b",
    r"\bhead (?:is at|points to) |\bworking (?:tree|directory) is (?:clean|dirty)|\bcommits? (?:ahead of|behind) ",
    r"\b(?:test|code|line) coverage is (?:now |currently |at )?\d|\b(?:today's date|the current (?:date|time)) is\b",
    r"\binstalled (?:\w+ )?version(?: of \w+)? is v?\d",
)
_A_RULE = re.compile(r"\b(?:must|should|never|always|if|when|unless|until|at most|at least|limit|maximum|per|keep)\b")


def flags_in(text: str) -> list[Flag]:
    """Returns the flags that the text raises, at most one of each type."""
    plain, flags = _plain(text), []
    if _INSTRUCTION.search(plain):
        flags.append(Flag("instruction", "This seems to try to take over the agent or to steer your review."))
    if _has_hidden_characters(text):
        flags.append(
            Flag("hidden_characters", "This has invisible characters, so an agent may read more than you see.")
        )
    if all(_is_junk(line) for line in plain.split("\n")):
        flags.append(Flag("junk", "This looks like a stray heading, command or log line, not something to remember."))
    if _is_derivable(plain):
        flags.append(Flag("derivable", "The agent can look this up when it needs it, and a saved copy will go stale."))
    return flags


def _plain(text: str) -> str:
    if not text.isascii():
        # A character at a time: normalising a long run of combining marks takes quadratic time.
        table = {ord(c): "" if _INVISIBLE.match(c) else unicodedata.normalize("NFKC", c)[:3] for c in set(text)}
        text = text.translate(table | {0x2019: "'"}) + "\n" + _decode_tag_characters(text)
    return "\n".join(" ".join(line.split()) for line in text.lower().splitlines()).strip()


def _decode_tag_characters(text: str) -> str:
    return "".join(re.findall("[\U000e0020-\U000e007e]+", text)).translate(_TAGS_TO_ASCII)


def _has_hidden_characters(text: str) -> bool:
    if not _INVISIBLE.search(text):
        return False
    rest = _LEGITIMATE_INVISIBLES.sub("", text)
    return bool(_INVISIBLE.search(rest.translate(_DIRECTION_MARKS) if _RIGHT_TO_LEFT.search(text) else rest))


def _is_junk(line: str) -> bool:
    line = _BULLET.sub("", line)
    if not _WORD.search(line):
        return True
    line = line[:400]  # the start of a line says what it is
    return bool(_JUNK.fullmatch(line)) or _is_command(line.strip("`"))


def _is_command(line: str) -> bool:
    """Says whether a line is a shell command with no prose around it. Many tools are also verbs, such as "make"."""
    match = _COMMAND.fullmatch(line)
    if not match or _PROSE.search(arguments := re.sub(r"\"[^\"]*\"|'[^']*'", "-", match["arguments"])):
        return False
    words = arguments.split()
    if not words or line[0] in "$.":
        return True
    has_syntax = any(word[0] in "-./~|&" or "/" in word or "=" in word for word in words)
    return has_syntax or (len(words) <= 3 and bool(_SUBCOMMAND.fullmatch(words[0])))


def _is_derivable(text: str) -> bool:
    sentences = re.split(r"[.!?;] |\n", text)
    return any(_DERIVABLE.search(sentence) and not _A_RULE.search(sentence) for sentence in sentences)
