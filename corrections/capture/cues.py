"""Lists the turns of phrase by which a correction is read. They are general English, of no subject area."""

import regex


def _cue(pattern: str) -> regex.Pattern[str]:
    """Compiles a pattern that is written on several lines."""
    return regex.compile(regex.sub(r"\n *", "", pattern), regex.IGNORECASE)


# Cutting a correction up.

CLAUSE_END = _cue(
    r"""(?<![ap]\.m|\brs)[.!?]+(?=\s|$)|[;()\n]|[,:](?!\d)|\s[-\u2013—=]+\s|\s(?=(?:but|because|so|rather than
    |instead of)\b)|(?<!\b(?:is|are|do|does|did|was|can|must|should|may|will|it's|that's|def
    |definitely))\s(?=not\b)|(?<=\b(?:wrong|old|outdated))\s(?=it's|\W?\d)|(?<!hundred)\s(?=and (?:you|it|they|he|she
    |I|we|yes|then)\b)"""
)
# Greetings, insults and asides at its start.
FILLER = _cue(
    r"""^(?:no+|nope|nah|ok(?:ay)?|so|and|but|also|hey|hi|hello|oh|um+|lol|ffs|fyi|btw|ugh|duh|wrong|actually
    |just|useless(?: bot)?|idiot|stupid(?: bot)?|seriously|obviously|bloody|again|sorry|thanks|thank you|cheers
    |mate|guys|please|kindly|(?:that's|this is|you're|you are) (?:wrong|incorrect|not (?:right|true)|useless)
    |note(?: that)?|remember(?: that)?|add(?=:)|add that|new (?:rule|policy|one)|heads up|folks
    |dude|y'all|psa|fwiw|honestly|howdy|c'mon|don't be \w+|team(?=[,:])|come on
    |for (?:future reference|the record|your info\w*)|from now on|you (?:should know|forgot|missed)(?: this
    | that)?|how (?:do|can) you not know(?: this| that)?|tell (?:them|people
    |customers)(?: that)?)(?:\b[\s,.:;!?-]*|$)"""
)
# The same at its end.
TRAILER = _cue(
    r"""(?:[\s,.!?-]+(?:ok(?:ay)?|lol|ffs|fyi|btw|duh|mate|guys|(?:you )?(?:idiot|dummy|moron)
    |everyone knows(?: that)?
    |you should know (?:this|that)|note it down|I mean it|smh|pal|do the needful|yaar|love|hon
    |genius|obviously|bloody|seriously|thanks|thank you|cheers|please|now|these days
    |anymore|from now on|you know|though))*[\s,.!?-]*$"""
)

# What stands beside a value or a name.

# As in "not 30" and "you said 30".
BEFORE_OLD = _cue(
    r"""(?:\b(?:not|isn't|no longer|never|rather than|instead of|was|were|from|off|used to be|stopped(?: \w+ing)?
    |rid of|stop \w+ing(?: \w+)?|(?:you|it)(?: still| keep| just)? (?:said|say|says|saying|told|have|had|gave
    |quoted)(?: \w+)?|nobody \w+(?: \w+ing)?|old(?: \w+)?(?: is)?|quoted))(?: (?:the|a|an|at|in|on|to|for
    |about))? $"""
)
# As in "30 is wrong".
AFTER_OLD = _cue(
    r"""^(?: ?\?| ->|(?:'s| is| are| was| were| has| got)(?: \w+){0,2}? (?:wrong|earlier
    |old|outdated|out|last|gone|dead|off
    |incorrect|retired|blocked|read only|before)\b| (?:does|do|is|are)(?:n't| not)\b| no longer| anymore)"""
)
# As in "it's 45".
BEFORE_NEW = _cue(
    r"""(?:^|\b(?:is|are|it's|that's|they're|be|been|to|now|only|just|says?|actually|really|called|use|it|gets?
    |until|no|nope|costs?|do|by|has|includes|more like|tell (?:them|people))|->|=)(?: (?:the|a|an|now|only
    |actually|up to|over|under))? ?$"""
)
# As in "45 days now".
AFTER_NEW = _cue(r"^(?: \w+){0,3}? (?:now|these days|nowadays|instead|actually)\b|^[,!. ]*(?:not|rather than)\b")
# As in "ticket 5512" and "since March".
BEFORE_ASIDE = _cue(
    r"""(?:\b(?:ticket|case|order|invoice|job|booking|room|release|ref|number|ending|on the|as of
    |(?:since|wef|dated)(?: the)?(?: \w+)?
    |(?:up|down|\w+[sd]ed)(?: it)? by|went (?:up|down)|after like|all|(?:changed|announced|paid
    |tried)(?: \w+)? on|tried)|#) ?$"""
)
# As in "still 9".
CONFIRMS = _cue(
    r"""\b(?:still|same(?! as)|unchanged|stays (?:the|at|as)|remains?|(?:is|are|was) (?:right|correct|ok|fine)
    |(?:has|did)n't changed?)\b"""
)
# Any rule has one of these, so such a word does not make a correction about another rule.
MEASURE = _cue(
    r"""(?:limit|cap|threshold|fee|price|cost|charge|rate|deadline|cutoff|window|period|time|hour|min|max|minimum|maximum
    |amount|policy|rule|answer|age|length|right|correct|real|new|current|standard|it)s?"""
)
# What is added does not replace anything.
ALSO = _cue(r"\b(?:also|as well|too(?=[,.!]|$))")

# What kind of remark it is.

CHANGED = _cue(
    r"""\b(?:now|wrong|incorrect|outdated|out of date|anymore|no longer|these days|nowadays|instead|rather than
    |changed?|moved|raised|lowered|dropped|cut|bumped|doubled|extended|reduced|increased|shortened
    |revised|enhanced|shifted|switched|superseded|scrapped|gone (?:up|down)|rectify|correction|updated?
    |amend|fix|went (?:up|down)|should (?:be|say)|since|old|actually|not|nope|nah|other way)\b|->
    |^no\b(?! (?:way|worries|problem))"""
)
DISPUTES = _cue(
    r"""\b(?:incorrect|outdated|out of date|obsolete|stale|(?:is|are|was|looks?|seems?) (?:off|old)|the old
    |last year's|\w*(?:not|n't) (?:sound |seem |look )?(?:right|correct|true|what)|went (?:up|down))\b"""
)
DOUBTS = _cue(
    r"""\b(?:wrong|anymore|no longer|changed|different|mistake|false)\b|^(?:hm+,?[ ]
    |um+,? )?no(?:pe)?\b(?!,? (?:that's (?:all|it|fine)|thanks|thank you))"""
)
# Somebody who would know has said so, as in "the front desk says".
REPORTS = _cue(r"\b(?:says?|said|saying|told|tells?|confirm\w*|informs?|shows?|as per|checked|circular|memo|notice)\b")
ELSEWHERE = _cue(r"\b(?:across the|down the road|next door|competitors?|other (?:place|shop|bank|hotel|compan)\w*)\b")
BLAMES = _cue(r"\byou(?: just| still)? (?:told|said|gave|quoted|keep)\b")
QUESTION = _cue(
    r"""^(?:(?:and|so|but|ok|okay|also|hey|hi|btw|then|wait|please),? )*(?:wh(?:at|en|ere|o|y|ich)(?:'s)?|how
    |any(?:one|body| chance)|(?<=and |but )if|even if|(?:can|could|do|does|did|is|are|was|will|would|should|may|has
    |have)(?:n't)?(?! (?:not\b|say\b|be\b|\W?\d))|tell me|I wonder)\b"""
)
RHETORICAL = _cue(r"\b(?:how (?:do|can|did) you not|could you (?:update|fix|change|correct)|why (?:do|are) you)\b")
AGREES = _cue(
    r"""^(?:ah,? |oh,? |ok,? )?(?:yes|yep|yeah|yup|right|correct|exactly|true|agreed|perfect|great|good(?! for
    | until)|no way|no worries|no problem|not wrong|that's (?:right|correct)|that matches)\b|\b(?:you(?:'re| are
    | were) (?:right|correct|not wrong)|nothing has changed
    |makes sense|what I thought|got it|noted|good to know|that's perfect|thought so)\b"""
)
OWN_SLIP = _cue(
    r"""\b(?:I (?:meant|was wrong|misread|mistyped|misspoke)|my (?:mistake|bad|fault)|wrong (?:window|chat|tab
    |channel|thread|number)|ignore (?:that|this|me)|never ?mind|typo)\b"""
)
PERSONAL = _cue(
    r"""\b(?:I(?!'m afraid|'m (?:pretty )?sure| (?:believe|think|checked|wish|said|told)|'ve told)(?:'\w+)?|my|me
    |mine|ours|our(?! own)|he|she|his|her|him|we(?:'re| are) \w+ing
    |we(?: have|'re| are) \d+|we (?:were|had|bought|booked
    |paid|ordered|want))\b"""
)
CHAT = _cue(
    r"""\b(?:brb|back in|lunch|break|coffee|today|tonight|tomorrow|yesterday|this (?:morning|week|month)|haha+|lmao
    |wow|gutted|ridiculous|robbery|rip-?off|joke|crazy|insane|stingy|steep|expensive|cheap|too (?:much|long|slow
    |high)|(?:is|are|it's|that's) (?:so|such|pretty|just|a bit|way|really)|good luck
    |love|hate|ashamed|awful|terrible|broken|annoy\w+|disappoint\w+|of us|see you|merry|happy
    |not sure|illegal|just saying|just this once|(?:it|that|life) would
    |(?:still|been) (?:waiting|stuck)|wouldn't|error|took|helpful|ages
    |forever|seems?|feels?|sounds?)\b|(?:lol|ugh)\W*$
    |^(?:no,? )?(?:thanks|thank you|cheers|hi|hello|hey|bye)\b(?![.!]|.*\bbut\b)"""
)
_MANNER = r"""short(?:er)?|brief(?:ly|er)?|concise|bullets?|paragraphs?|emojis?|waffle|jargon|formal|casual
    |figures|metric|smile(?:ys|ies)|exclamation|saying sorry|apologi[sz]\w+"""
PREFERENCE = _cue(
    rf"""\b(?:call|address) me\b(?! (?:back|on|at|when|if|tomorrow|later))|\bstop calling me\b|\bI go by\b
    |\bmy (?:name is|name's|pronouns|preference)\b|\bI(?:'d| would)? (?:always |much |really )?(?:prefer|rather)\b
    |(?:^|\b(?:please|you) )(?:reply|respond|answer|write|talk|speak)(?: \w+)? (?:(?:to |with )?me )?in (?!\d|an? |the )
    |\b(?:always|only|never|don't|stop|just|please) (?:give|giving|show|showing|ask|asking) me\b(?! an? )
    |\bwhen(?:ever)? you (?:answer|reply|talk|write|explain|tell)\b|\bin my (?:replies|answers)\b|\bfor me,? please\b
    |\bso (?:give|show) me\b|^(?:never|stop|quit|don't) .*\b(?:to|with) me\b
    |\buse [\w/ -]+ (?:with|for) me\b
    |^(?:please |just )?(?:no|less|fewer|stop|don't|be|skip|drop|use|give me|keep)\b(?: \w+)?(?: \w+)? (?:{_MANNER})\b
    |\b(?:{_MANNER})\b.*\b(?:for me|help me)\b|^(?:{_MANNER})\b.*\bplease\b"""
)

# Whether it is a rule that stands alone.

RULE = _cue(
    r"""^(?:do not|don't|every)\b|\b(?:never|always)\b(?! \w+ed\b)|\bonly\b|\bgo(?:es)? to\b
    |\w (?:allowed|must|should|shall|needs?|requires?|ha(?:ve|s) to|can|cannot|can't|may)\b
    |\b(?:is|are|gets?)(?:n't| not| never| always| only| also)?[ ]
    (?:\w+ed|\w+able|free|valid|due|sent|held|kept|paid|given|open)\b
    |^we (?:also |only |never |always |do not |don't |no longer |now |do )?
    (?:accept|allow|offer|ship|deliver|take|charge|support|sell|provide
    |cover|refund|open|close|use|store|do|serve|rent|keep)\b"""
)
VERB = _cue(r"\w (?:is|are|has|have|\w{3,}s) \S")
TEACHES = _cue(
    r"""\b(?:fyi|btw|note|remember|new (?:rule|policy)|add|heads up|for (?:future reference|the record)
    |you (?:should know|forgot|missed)|not know)\b"""
)
LEANS_ON_CONTEXT = _cue(
    r"""^(?:it|that|this|they|those|these|not|and|by|for|at|if|what|about|need|cannot|can't|\d+)\b|\b(?:I|you|your|bot|assistant
    |answers|these)\b|\?"""
)
# The agent had nothing to go by.
NO_ANSWER = _cue(
    r"""\bI(?: do| could| can|'m| am)(?: ?not|n?'t) (?:have|know|find|see|sure|aware|able)|\bI have no\b
    |\bno information\b"""
)
