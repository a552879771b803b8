"""Finds entries by any of their versions, since the wording that an agent gave may have been changed since."""

import re
import unicodedata

from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.utils.text import smart_split, unescape_string_literal

from memgov.store.models import Entry

_ACCENTS = "[\u0300-\u036f]"
_START_OF_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]{0,28}", re.IGNORECASE)


class _Unaccented(Func):
    template = f"regexp_replace(normalize(%(expressions)s, NFKD), '{_ACCENTS}', '', 'g')"
    output_field = TextField()


def _has(term: str) -> Q:
    quoted = len(term) > 1 and term[0] == term[-1] and term[0] in "\"'"
    words = unescape_string_literal(term) if quoted else term
    found = Q(words__icontains=re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", words)))
    return found | Q(id__istartswith=words) if _START_OF_ID.fullmatch(words) else found


def search_entries(entries: QuerySet[Entry], query: str) -> QuerySet[Entry]:
    """Keeps the entries of which one version has every term, and gives the latest such version as `matched`."""
    tags = Func(F("tags"), Value(" "), function="array_to_string", output_field=TextField())
    parts = [F("text"), F("key"), F("section"), F("source"), F("writer__handle"), F("writer__name"), tags]
    words = _Unaccented(Func(Value("\n"), *parts, function="concat_ws", output_field=TextField()))
    versions = Entry.history.alias(words=words).filter(*map(_has, smart_split(query)), id=OuterRef("id"))
    return entries.filter(Exists(versions)).annotate(
        matched=Subquery(versions.order_by("-version").values("version")[:1])
    )
