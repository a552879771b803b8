"""Finds keys by their vendor's format, and passwords by the name or the place that gives them away."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from memgov.core.scanning.context import Span

# Only plugins whose patterns start with a vendor's mark. Their verification, which calls the vendor, is never run.
_PLUGINS = {
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "mailchimp": "MailchimpDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
_OTHER_KEYS = (
    r"(?:mg|in)_\d+_[0-9a-f]{64}",  # memgov's tokens and sign-in links
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20}|sk-[A-Za-z0-9]{20}",  # Anthropic, OpenAI and their imitators
    r"AIza[\w-]{35}|GOCSPX-[\w-]{20}|ya29\.[\w-]{20}",  # Google
    r"github_pat_\w{22}",
    r"xapp-\d-[\w-]{20}",  # Slack
    r"(?:[rs]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}",  # Stripe
    r"(?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30}",  # Hugging Face, npm, Groq, Shopify, DigitalOcean
    r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.",  # JWT; not starting inside a run keeps this linear
)
_LONG_RUN = re.compile(r"[\w.:/-]{20}", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"(?:-{4,5} ?)?BEGIN (?:[A-Z0-9]+ ){0,2}PRIVATE KEY(?: BLOCK)?(?: ?-{4,5})?"
    r"(?:(?s:(?:(?!BEGIN ).)*?)END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?(?: ?-{4,5})?|(?:\s+[A-Za-z0-9+/=]{16,})*)"
    r"|PuTTY-User-Key-File-\d: \S+|AGE-SECRET-KEY-1[0-9A-Z]{58}"
)
_LOGIN = re.compile(
    r"""://[^\s:/?#]{0,128}:([^\s/?"]{1,256})@(?=[\w\[$<{])"""
    r"""|\bcurl\b[^\n]{0,120}? (?:-u|--user) ["']?[\w.@-]{1,64}:([^\s"']++)"""
    r"""|(?:\b[Bb]earer|(?i:authorization)["']?: ?["']?(?:Basic|Token)) """
    r"""((?=[\w.~+/-]{0,40}(?:\d|[a-z][A-Z]))[\w.~+/-]{12,}+=*)""",
    re.ASCII,
)
_ASSIGNMENT = re.compile(
    r"""(?: (?P<password>pass(?:word|wd|phrase|code)|(?<![a-z])pwd
              | passwort|contraseña|mot\ de\ passe|пароль|पासवर्ड|密码)
          | (?P<key>(?:api|access|secret|private|account|auth|signing|encryption|master)[ _-]?key|secret
              | (?:api|access|auth|refresh|session)[ _-]?token)
          | token | (?<![a-z])(?<!boarding\ )(?:pass|pw)
        )
        (?P<link> ["'`*\]]{0,2} (?:\ (?:for|of|to|on)(?:\ [\w.'-]{1,30}){1,4}?)?
                  (?:[ \t]{0,20}(?::=|=>|=(?!=)|:)(?:\*\*(?=\ ))?[ \t]{0,20}|\ (?:is|was)(?:\ now)?:?\ )
          | (?:(?<=--password)|(?<=--token)|(?<=--api-key))\ )
        (?: (?P<quote>["'`])(?P<quoted>[^\n]{1,256}?)(?P=quote)
          | (?P<bare>(?:[^\s"'`&;,]|[&;,](?!\w{1,30}=))+) )""",
    re.IGNORECASE | re.VERBOSE,
)
_NOT_A_SECRET = re.compile(
    r"""(?: \$[{(] | \{\{ | [<\[{] | %\( | ~?\.{0,2}/[a-z_.]+(?:/|$) | [a-z]+:// | (?:env|vault|arn|ssm|file):
          | (?i:your|my)[_-](?i:api|pass|key|token|secret) | [A-Za-z_][\w.]*[(\[](?:$|["'\w]*[)\]]?$)
          | (?:os|process|settings|self|config|env|secrets|request|args|var)\.
        ).*                                                        # templates, paths, links and code
      | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$env:\w+ | %\w+%? | [A-Z][A-Z0-9]*(?:_[A-Z]+\d?)+  # variables
      | [\w-]{0,12}(?:\*{3,}|\.{3}|…|•{3,})\w{0,4} | (?:\w+[_-])?[xX]{3,}  # masked
      | \d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)? | v?\d+(?:\.\d+)+ | [A-Z]{2,10}-\d{1,6} | \d+[-+/]\d* | \d+(?:-[a-z]+)+
      | [a-z_]+_(?:password|secret|token|key) | [\w.-]+\.(?:pem|key|json|txt|env|ya?ml)
      | (?i: none|null|nil|true|false|yes|empty|unset|required|optional|redacted|hidden|string|str
          | pass(?:word|wd)?|pwd|token|api[_-]?key|1password|\d+(?:days?|hours?|hrs?|mins?|minutes|chars?|bits?)
          | (?:(?:sha|md|aes|rsa|hs|rs|ed|base|utf|oauth|argon|pbkdf|fido)-?\d{1,5}(?:id)?)(?:-[a-z0-9]+)*
        )""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"(?:^|[_-])(?:your|insert|enter|replace|put)[_-][a-z_-]+$|[a-z][_-](?:goes[_-])?here$|placeholder|x{8}"
    r"|^(?:change|replace)[_-]?me$|^(?:example|dummy|fake|sample)(?:[_-][a-z]+)*$|^postgres$",
    re.IGNORECASE,
)
# An image's default login, such as guest:guest@localhost, on a host that has no public name.
_DEFAULT_LOGIN = re.compile(r"://(\w{1,32}):\1@(?:127\.0\.0\.1|[a-z][\w-]*+(?!\.\w))")
_MORE_WORDS = re.compile(r" [a-z]")


def vendor_keys(text: str) -> Iterator[Span]:
    if _LONG_RUN.search(text):
        yield from (match.span() for match in _vendor_pattern().finditer(text) if not _is_placeholder(match[0]))


@cache
def _vendor_pattern() -> re.Pattern[str]:
    """Builds the pattern for all vendors' keys. It waits for first use because detect-secrets is slow to import."""
    patterns = list(_OTHER_KEYS)
    for module, name in _PLUGINS.items():
        denylist = getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
        # The rest match a name and a value, which `assignments` does with tighter offsets.
        patterns += [f"(?x:{p.pattern})" if p.flags & re.X else p.pattern for p in denylist if ".{" not in p.pattern]
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})[\w-]*", re.ASCII)


def private_keys(text: str) -> Iterator[Span]:
    if "KEY" in text or "PuTTY" in text:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(text))


def logins(text: str) -> Iterator[Span]:
    for match in _LOGIN.finditer(text):
        group = match.lastindex or 0
        value = match[group].rstrip(".")
        if value and not (_is_harmless(value) or _DEFAULT_LOGIN.match(text, match.start())):
            yield match.start(group), match.start(group) + len(value)


def assignments(text: str) -> Iterator[Span]:
    position = 0
    while match := _ASSIGNMENT.search(text, position):
        group = "quoted" if match["quote"] else "bare"
        value, start = match["quoted"] or match["bare"].rstrip(".,;:?)]}"), match.start(group)
        position = match.end()
        if _is_secret(value, match):
            yield start, start + len(value)
        elif len(match[group]) < 32:  # it may be the name in another assignment
            position = start


def _is_placeholder(value: str) -> bool:
    return len(value) <= 120 and bool(_PLACEHOLDER.search(value))


def _is_harmless(value: str) -> bool:
    return bool(_NOT_A_SECRET.fullmatch(value[:300])) or _is_placeholder(value)


def _is_secret(value: str, match: re.Match[str]) -> bool:
    """Says whether an assigned value is a secret. The more it sits in prose, the less word-like it must be."""
    if len(value) < 4 or _is_harmless(value):
        return False
    letters, digits = bool(re.search(r"[A-Za-z]", value)), bool(re.search(r"\d", value))
    scrambled = letters and (digits or bool(re.search(r"\w[!@#$%^&*]+\w|[@#$%^&]$", value)))
    scrambled = scrambled or len(re.findall(r"[a-z][A-Z]", value[:64])) > 3
    spaced = " " in value
    literal = match["link"] == "=" or bool(match["quote"])
    if match["password"]:
        if spaced:  # a passphrase, unless it is a form's label or message
            return ("=" in match["link"] or "phrase" in match["password"]) and "password" not in value.lower()
        ends_the_phrase = not _MORE_WORDS.match(match.string, match.end())
        return literal or (scrambled and len(value) >= 6) or (value.isdecimal() and ends_the_phrase)
    if spaced:
        return False
    if match["key"]:
        return (literal and len(value) >= 8) or (scrambled and len(value) >= 6)
    return scrambled and len(value) >= (6 if literal or match[0][0] in "pP" else 12)
