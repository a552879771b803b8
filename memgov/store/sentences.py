"""Keeps a typed fact's sentence, which agents are served, in step with its triple, which the graph draws.

It goes by the names in the sentence, and not by its meaning.
"""

import re

from memgov.store.triples import Ontology, Triple, entity_key
from memgov.store.words import search_terms, unaccented

_PLAIN = re.compile(r"(?P<subject>.+?), (?P<relation>[a-z\d. ]+): (?P<object>.+)")  # as `Ontology.sentence` writes it
_NAME = re.compile(r"[^\s,;()]+(?: [^\s,;()]+){0,5}")
_LONGEST_VALUE = 300
_NAME_OR_NUMBER = re.compile(r"\w*\d\w*|\b[^\W\d_a-z]\w*")
_DENIAL = re.compile(r"\b(?:not?|never|former(?:ly)?|previously|was|were|until|used to|left|ex)\b|n['’]t\b", re.I)
_OPENERS = {"the", "a", "an", "our"}


def named_ends(triple: Triple, ontology: Ontology) -> dict[str, str]:
    """Returns the subject and the object as a sentence has them, without their types."""
    relation = ontology.relation(triple["relation"])
    is_entity = relation is None or relation.target
    value = triple["object"].split(":", 1)[-1] if is_entity else triple["object"]
    return {"subject": triple["subject"].partition(":")[2].strip(), "object": value.strip()}


def contradicts(text: str, triple: Triple, ontology: Ontology) -> bool:
    """Says whether the sentence plainly gives another fact, or speaks of the subject and leaves the object out."""
    if read := _read_plain(text, triple, ontology):
        return read != triple
    ends = named_ends(triple, ontology)
    return _mentions(text, ends["subject"], wholly=True) and not _mentions(text, ends["object"])


def disagrees(text: str, triple: Triple | None, ontology: Ontology) -> bool:
    """Says whether a person should compare the two: the sentence contradicts the triple, or lacks its object."""
    if not triple:
        return False
    return contradicts(text, triple, ontology) or not _mentions(text, named_ends(triple, ontology)["object"])


def triple_after(triple: Triple, old: str, new: str, ontology: Ontology) -> Triple | None:
    """Returns the triple that a reworded sentence states, or None where that cannot be told."""
    if read := _read_plain(new, triple, ontology):
        return read
    if old == new or _is_same_fact(triple, old, new, ontology):
        return triple
    for end, name in named_ends(triple, ontology).items():
        before, *after = re.split(rf"(?<!\w){re.escape(name)}(?!\w)", old)
        swap = len(after) == 1 and re.fullmatch(f"{re.escape(before)}(.+){re.escape(after[0])}", new)
        if swap and _is_name(swap[1]) and name not in swap[1]:
            return _with_names(triple, {end: swap[1]}, ontology)
    return None


def _read_plain(text: str, triple: Triple, ontology: Ontology) -> Triple | None:
    if text == ontology.sentence(triple):
        return triple
    parts = _PLAIN.fullmatch(text.strip()) if len(text) < 3 * _LONGEST_VALUE else None
    relation = parts and next((each for each in ontology.relations if each.in_words == parts["relation"]), None)
    if not (parts and relation):
        return None
    names, known = {end: parts[end] for end in ("subject", "object")}, named_ends(triple, ontology)
    if names["object"] != known["object"]:
        names["object"] = names["object"].removesuffix(".")
    if relation.target and names["object"] != known["object"] and not _is_name(names["object"]):
        return None
    if relation.name != triple["relation"]:
        value = f"{relation.target}:" if relation.target else ""
        triple = Triple(subject=f"{relation.source}:", relation=relation.name, object=value)
    return _with_names(triple, names, ontology)


def _is_name(words: str) -> bool:
    return bool(_NAME.fullmatch(words)) and not _DENIAL.search(words)


def _with_names(triple: Triple, names: dict[str, str], ontology: Ontology) -> Triple | None:
    ends = {"subject": triple["subject"], "object": triple["object"]}
    known = named_ends(triple, ontology)
    for end, name in names.items():
        if entity_key(name) != entity_key(known[end]):
            ends[end] = ends[end].removesuffix(known[end]) + " ".join(name.split())
    if not all(0 < len(each) <= _LONGEST_VALUE for each in ends.values()):
        return None
    return Triple(subject=ends["subject"], relation=triple["relation"], object=ends["object"])


def _is_same_fact(triple: Triple, old: str, new: str, ontology: Ontology) -> bool:
    """A rewording keeps the fact if it keeps its names, and brings in no other name, number, denial or relation."""
    ends = named_ends(triple, ontology)
    known = set(search_terms(" ".join([old, *ends.values(), *_OPENERS])))
    parts = _PLAIN.fullmatch(new.strip()) if len(new) < 3 * _LONGEST_VALUE else None
    marked = [each for each in _NAME_OR_NUMBER.findall(new) if not each.islower() or not each.isalpha()]
    return (
        all(_mentions(new, name, wholly=True) for name in ends.values() if _mentions(old, name, wholly=True))
        and set(search_terms(" ".join([*marked, parts["relation"] if parts else ""]))) <= known
        and len(_DENIAL.findall(new)) == len(_DENIAL.findall(old))
        and not contradicts(new, triple, ontology)
    )


def _mentions(text: str, name: str, *, wholly: bool = False) -> bool:
    words, said = search_terms(name), set(search_terms(text))
    if not words:
        return unaccented(name) in unaccented(text)
    return (all if wholly else any)(each in said for each in words)
