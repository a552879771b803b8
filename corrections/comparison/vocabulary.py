"""General English words, grouped by the part that they play in a statement. None belongs to a subject area."""

from memgov.store.words import terms


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PADDING = _words("a an the our do does please now currently current still also too")
# Adding or dropping one of these leaves the meaning as it was.
FILLERS = PADDING | _words("""
    is are am be been being has have s re m ve of for in on at to that which it its we us each every per
    use uses used using keep keeps kept called named
""")
AUXILIARIES = _words("is are am was were has have had do does did will would shall should must may might can could")
PREPOSITIONS = _words("in on at to from by with for as into via through within of")
FUNCTION_WORDS = (
    FILLERS
    | AUXILIARIES
    | PREPOSITIONS
    | _words("""
    i my me you your he his him she her they their them this these those there and or but if when than then so
    all any some always only just very up out about again instead anymore longer ll d get gets got
""")
)

NEGATIONS = _words("""
    not no never none nobody nothing neither nor without non off rarely seldom hardly avoid avoids optional
    forbidden prohibited banned disallowed disabled dislike dislikes hate hates
    nicht kein keine pas jamais nunca não не नहीं मत 不 没 沒
""")
ENDINGS = _words("""
    left quit stopped ended ceased dropped removed cancelled canceled terminated retired resigned closed shut
    discontinued deprecated abandoned former formerly
""")
CHANGES = ENDINGS | _words("""
    now instead anymore longer again current currently new moved switched changed replaced became migrated relocated
    renamed upgraded downgraded promoted raised lowered increased decreased reduced extended postponed rescheduled
""")
ADDITIONS = _words("also too additionally another both")
PRONOUNS = _words("i we you they he she it there")
# Function words that change the rule when one takes the place of another.
CONTRASTS = tuple(map(_words, ("must can", "all some", "and or", "to from", "in out", "up down")))
SYNONYMS = {
    word: words.split()[0]
    for words in (
        "must should shall need needs needed require requires required mandatory",
        "can may allowed permitted",
        "prefer prefers like likes love loves enjoy enjoys want wants",
    )
    for word in words.split()
}

NUMBERS = {
    word: number
    for words, numbers in (
        ("zero one two three four five six seven eight nine ten eleven twelve", range(13)),
        ("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety hundred", range(20, 101, 10)),
        ("once twice", (1, 2)),
        ("thousand million", (1_000, 1_000_000)),
    )
    for word, number in zip(words.split(), numbers, strict=True)
}
PERIODS = _words("""
    second seconds minute minutes hour hours day days week weeks fortnight month months quarter quarters year years
    hourly daily nightly weekly fortnightly monthly quarterly yearly annual annually
""")
TIMES = _words("""
    monday tuesday wednesday thursday friday saturday sunday weekday weekend morning afternoon evening night noon
    midnight january february march april june july august september october november december
""")
NEVER_NAMES = FUNCTION_WORDS | NEGATIONS | _words("under over above below before after less more other")
# A rule with one of these, given as stems, may be put as a prohibition with no change of meaning.
RESTRICTIONS = frozenset(terms("only until unless except before after must free exempt waived minimum maximum limit"))
# A rule is turned round when a phrase from one side of a pair takes the place of one from the other.
OPPOSITES = (
    ("above|over|more than|at least|exceeding|minimum of", "below|under|less than|fewer than|at most|up to|maximum of"),
    ("before|prior to", "after"),
    ("including|includes?", "excluding|excludes?"),
    ("must|shall|has to|have to|needs? to|required to", "may|can"),
)
