"""Lists every place that can hold memory text, and how it is emptied. A test checks the list against the schema."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import Case, Exists, Model, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from corrections.models import Passage, Replay
from memgov.privacy.lookups import rows_naming
from memgov.privacy.plan import ErasurePlan
from memgov.privacy.vectors import vectors_of
from memgov.store.models import Entry, StoredIndex
from memgov.store.search.building import forget


@dataclass(frozen=True)
class Place:
    name: str  # in an erasure's counts; blank where it is not counted
    label: str  # names its model, which is not imported, since one belongs to a package above this one.
    blank: Mapping[str, Any]  # each column that can hold text, with what it holds once erased
    sort: str  # which of the plan's sets of ids names its rows
    column: str = "id"
    also: Callable[[ErasurePlan], Q] = lambda plan: Q(pk__in=[])
    marks: Callable[[], dict[str, Any]] = dict  # what else is set
    deletes: bool = False
    searched: Sequence[str] = ()  # the columns in which mentions are looked for

    @property
    def model(self) -> type[Model]:
        return apps.get_model(self.label)

    def holding(self, plan: ErasurePlan) -> QuerySet[Any]:
        """Returns the rows that the plan erases and that are not yet empty."""
        every = self.model._base_manager  # two queries, since the planner cannot use an index for every OR
        others = list(every.filter(self.also(plan)).values_list("pk", flat=True))
        rows = every.filter(Q(**{f"{self.column}__in": plan[self.sort]}) | Q(pk__in=others))
        empty = dict((f"{name}__isnull", True) if is_ is None else (name, is_) for name, is_ in self.blank.items())
        # A plain condition could send the planner through an index of every row that is not empty.
        return rows if self.deletes else rows.filter(Case(When(Q(**empty), then=False), default=True))

    def clear(self, plan: ErasurePlan) -> int:
        rows = self.holding(plan)
        return rows.delete()[1].get(self.label, 0) if self.deletes else rows.update(**self.blank, **self.marks())


class Answers(Place):
    """Erases answers: in other cards' replays, only those for cases that are erased or were served an erased entry."""

    def _trimmed(self, plan: ErasurePlan) -> Iterator[tuple[UUID, dict[str, Any]]]:
        gone = set(map(str, named := plan["entries"] | plan["cases"]))
        read = Replay.objects.filter(id__in=rows_naming("replays", named))
        for replay_id, answers, results in read.values_list("id", "answers", "results").iterator(20):
            tainted = {
                result["case"]
                for result in results
                for phase in ("before", "after")
                if not gone.isdisjoint([result["case"], *(each.get("entry") for each in result[phase]["served"])])
            }
            if tainted & set(answers):
                yield replay_id, {case: answer for case, answer in answers.items() if case not in tainted}

    def holding(self, plan: ErasurePlan) -> QuerySet[Any]:
        return super().holding(plan) | Replay.objects.filter(id__in=[each for each, _ in self._trimmed(plan)])

    def clear(self, plan: ErasurePlan) -> int:
        whole = super().holding(plan).update(answers={})
        return whole + sum(Replay.objects.filter(id=each).update(answers=kept) for each, kept in self._trimmed(plan))


class Vectors(Place):
    def holding(self, plan: ErasurePlan) -> QuerySet[Any]:
        return vectors_of(plan)


class IndexRows(Place):
    """Erases what the search indexes hold of the entries. A row's postings and counts go with it."""

    def holding(self, plan: ErasurePlan) -> QuerySet[Any]:
        indexes = StoredIndex.objects.filter(scope__in=plan["scopes"]).values("id")
        return super().holding(plan).filter(index_id__in=indexes)

    def clear(self, plan: ErasurePlan) -> int:
        return forget(plan["scopes"], plan["entries"])


def _source_came_from(plan: ErasurePlan) -> Q:
    """Matches the entries whose source came from an erased card, which gave it to them and to later edits."""
    written = Entry.history.filter(card_id__in=plan["cards"])
    return Q(id__in=written.values("id")) & Q(Exists(written.filter(id=OuterRef("id"), source=OuterRef("source"))))


def _names_anything_erased(plan: ErasurePlan) -> Q:
    """Matches the kept replies to empty. One that quotes a passage names only the passage's source."""
    quoted = Passage.objects.filter(id__in=plan["passages"]).values_list("edition__source", flat=True)
    named = (each for sort, ids in plan.ids.items() if sort != "scopes" for each in ids)
    return Q(id__in=rows_naming("replies", [*named, *quoted]))


def _in_cards(path: str = "card") -> Callable[[ErasurePlan], Q]:
    return lambda plan: Q(**{f"{path}__in": plan["cards"]})


def _erased(**more: Any) -> Callable[[], dict[str, Any]]:
    return lambda: {"erased_at": timezone.now(), **more}


_TEXT_COLUMNS = ("text", "key", "section", "tags", "data", "origin", "triple", "source", "applies")
_CONTENT: dict[str, Any] = {
    **dict.fromkeys(["key", "section", "data", "origin", "triple", "subject", "purpose", "applies"]),
    "text": "",
    "source": "",
    "tags": [],
    "salt": "",  # with no salt, the log's commitment cannot be opened
}
_PROPOSAL = {"correction": "", "source": "", "changes": [], "cases": [], "closed_because": ""}

PLACES = [
    # First, while the texts that they are known by are still there.
    Vectors("vectors", "store.Vector", {"digest": "", "embedding": []}, "vectors", deletes=True),
    Place("", "store.Entry", {"source": ""}, "", also=_source_came_from),
    Place("", "store.HistoricalEntry", {"source": ""}, "", also=_source_came_from),
    Place(
        "entries",
        "store.Entry",
        {**_CONTENT, "quarantine_reason": ""},
        "entries",
        marks=_erased(retired=True, quarantined_at=None, flagged_at=None),
        searched=(*_TEXT_COLUMNS, "quarantine_reason"),
    ),
    Place(
        "versions", "store.HistoricalEntry", _CONTENT, "entries", marks=_erased(retired=True), searched=_TEXT_COLUMNS
    ),
    IndexRows(
        "", "store.IndexRow", {"terms": b"", "passage": None, "embedding": None}, "entries", "entry_id", deletes=True
    ),
    Place(
        "flags",
        "store.Flag",
        {"reason": ""},
        "flags",
        also=lambda plan: Q(entry__in=plan["entries"]),
        searched=["reason"],
    ),
    Place(
        "",
        "corrections.Revision",
        {**_PROPOSAL, "salt": "", "fingerprint": "", "keys": [], "flags": []},
        "cards",
        "card",
        searched=list(_PROPOSAL),
    ),
    Place("", "corrections.Card", {"reason": ""}, "cards", searched=["reason"]),
    Place("", "corrections.Comparison", {"related": []}, "cards", "revision__card"),
    Place(
        "",
        "corrections.Approval",
        {"override": "", "urgent": ""},
        "cards",
        "revision__card",
        searched=["override", "urgent"],
    ),
    Place(
        "passages",
        "corrections.Passage",
        {"heading": "", "text": "", "vectors": b""},
        "passages",
        marks=_erased(),
        searched=["heading", "text"],
    ),
    Place(
        "",
        "corrections.Source",
        {"name": "", "url": ""},
        "sources",
        marks=lambda: {"refresh_at": None},
        searched=["name", "url"],
    ),
    Place("", "corrections.Edition", {"content": None}, "editions"),
    Place("", "corrections.SourceQuery", {"text": ""}, "scopes", "scope", deletes=True),
    Place("", "corrections.Offer", {"keys": []}, "cards", "card", deletes=True),
    Place("", "corrections.Move", {}, "entries", "entry", deletes=True),
    Place("", "corrections.Repeat", {"evidence": {}}, "repeats", also=_in_cards(), searched=["evidence"]),
    Place(
        "corrections",
        "corrections.Correction",
        {"text": "", "question": "", "answer": "", "drafts": []},
        "corrections",
        deletes=True,
        searched=["text", "question", "answer", "drafts"],
    ),
    Place(
        "questions",
        "gateway.Manifest",
        {"question": ""},
        "questions",
        searched=["question"],
    ),
    Place("", "gateway.Manifest", {"subject": "", "purpose": ""}, "reads"),
    Place("feedback", "corrections.Feedback", {"comment": ""}, "feedback", searched=["comment"]),
    Place(
        "comments", "corrections.Comment", {"text": ""}, "comments", also=_in_cards(), deletes=True, searched=["text"]
    ),
    Place(
        "cases",
        "corrections.Case",
        {"question": "", "assertions": [], "where": None},
        "cases",
        marks=_erased(live=False),
        searched=["question", "assertions", "where"],
    ),
    Answers(
        "replays",
        "corrections.Replay",
        {"answers": {}},
        "replays",
        also=_in_cards("revision__card"),
        searched=["answers"],
    ),
    Place(
        "",
        "corrections.ReplayToken",
        {"about": []},
        "cards",
        "revision__card",
        also=lambda plan: Q(about__contains=[[plan.subject.ref]]) if plan.subject else Q(pk__in=[]),
        deletes=True,
    ),
    Place(
        "",
        "corrections.Decision",
        {"staged": None},
        "decisions",
        also=lambda plan: Q(entry__in=plan["entries"]) | Q(absorbed__in=plan["entries"]),
        deletes=True,
        searched=["staged"],
    ),
    # A session before its state, so that a write which waits for the session's lock finds that it has ended.
    Place(
        "sessions",
        "store.Session",
        {"use_case": ""},
        "sessions",
        marks=lambda: {"ended_at": Coalesce("ended_at", Value(timezone.now()))},
        searched=["use_case"],
    ),
    Place("", "store.Value", {"key": "", "json": ""}, "sessions", "session", deletes=True, searched=["key", "json"]),
    Place(
        "", "store.Trace", {"key": "", "preview": ""}, "sessions", "session", deletes=True, searched=["key", "preview"]
    ),
    Place(
        "",
        "store.Sighting",
        {"digest": ""},
        "",
        also=lambda plan: Q(id__in=rows_naming("sightings", plan["sessions"])),
        deletes=True,
    ),
    Place("consents", "store.Consent", {"evidence": ""}, "consents", searched=["evidence"]),
    Place("", "privacy.Hold", {"reason": ""}, "holds", searched=["reason"]),
    Place(
        "runs",
        "tenancy.Run",
        {"summary": "", "output": "", "coverage": {}},
        "runs",
        searched=["summary", "output", "coverage"],
    ),
    Place("contracts", "tenancy.Contract", {"terms": {}}, "contracts", searched=["terms"]),
    Place("", "tenancy.Principal", {"pause_reason": ""}, "pauses", searched=["pause_reason"]),
    Place(
        "names",
        "tenancy.Principal",
        {"name": "", "email": "", "provider_names": {}},
        "",
        also=lambda plan: Q(id=plan.principal.id, erased_at__isnull=False) if plan.principal else Q(pk__in=[]),
    ),
    Place("", "slack.Click", {"reason": ""}, "cards", "card", deletes=True),
    Place("", "notify.Notice", {"message": ""}, "notices", deletes=True, searched=["message"]),
    Place(
        "",
        "api.KeptReply",
        {"body": ""},
        "",
        also=_names_anything_erased,
    ),
]
