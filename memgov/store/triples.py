import unicodedata
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator, with_config
from typing_extensions import TypedDict

from memgov.core.inputs import Input, NotBlank
from memgov.tenancy.specs import Handle

Name = Annotated[str, Field(max_length=300), NotBlank, AfterValidator(lambda text: " ".join(text.split()))]


@with_config(ConfigDict(extra="forbid"))
class Triple(TypedDict):
    subject: Name  # an entity, as type:name
    relation: Handle
    object: Name  # an entity, or a plain value where the relation has no `to`


def entity_key(entity: str) -> str:
    """Normalises an entity's name, so that spellings which differ only in case or spacing are equal."""
    kind, colon, name = unicodedata.normalize("NFKC", entity).casefold().partition(":")
    return f"{kind.strip()}{colon}{' '.join(name.split())}"


def slot_of(triple: Triple) -> tuple[str, str]:
    return entity_key(triple["subject"]), triple["relation"]


def same_value(one: Triple, other: Triple) -> bool:
    return entity_key(one["object"]) == entity_key(other["object"])


def _in_words(relation: str) -> str:
    return relation.replace("_", " ").replace("-", " ")


class Relation(Input):
    name: Handle
    source: Handle = Field(alias="from")
    target: Handle | None = Field(None, alias="to")
    cardinality: Literal["one", "many"] = "many"

    @property
    def in_words(self) -> str:
        return _in_words(self.name)


class Ontology(Input):
    entities: list[Handle] = Field([], max_length=500)
    relations: list[Relation] = Field([], max_length=2000)

    @model_validator(mode="after")
    def _check_relations(self) -> Self:
        names = [relation.name for relation in self.relations]
        for relation in self.relations:
            if names.count(relation.name) > 1:
                raise ValueError(f"The relation {relation.name} is listed twice; keep one")
            for end in filter(None, (relation.source, relation.target)):
                if end not in self.entities:
                    raise ValueError(f"The relation {relation.name} names the type {end}; add that to entities")
        return self

    def relation(self, name: str) -> Relation | None:
        return next((each for each in self.relations if each.name == name), None)

    def is_single(self, name: str) -> bool:
        return any(each.name == name and each.cardinality == "one" for each in self.relations)

    def fault_in(self, triple: Triple) -> tuple[str, str] | None:
        """Returns the field of a triple that breaks the ontology and the reason, or None."""
        relation = self.relation(triple["relation"])
        if relation is None:
            known = ", ".join(each.name for each in self.relations[:30]) or "none yet"
            return "relation", f"The ontology in the fleet file has no such relation. It has: {known}."
        for field, entity, wanted in (
            ("subject", triple["subject"], relation.source),
            ("object", triple["object"], relation.target),
        ):
            kind, _, name = entity_key(entity).partition(":")
            if wanted and not (kind == wanted and name):
                return field, f"For {relation.name}, write the {field} as {wanted}:NAME."
        return None

    def sentence(self, triple: Triple) -> str:
        """Writes the text for a typed fact that comes with none."""
        relation = self.relation(triple["relation"])
        value = triple["object"].partition(":")[2].strip() if relation and relation.target else triple["object"]
        return f"{triple['subject'].partition(':')[2].strip()}, {_in_words(triple['relation'])}: {value}"
