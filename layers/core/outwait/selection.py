"""The ways in which a tier picks its members, shared by every kind: names, and tags or labels."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, GetPydanticSchema, WithJsonSchema, model_validator
from pydantic_core import core_schema

from outwait.fields import Text, field_error
from outwait.wording import some_of

ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

Names = Annotated[list[Text], Field(max_length=500), ONE_OR_MANY]

Present = dict[Literal["present"], Literal[True]]
"""`{present: true}` in place of a tag's value matches any value, the empty one included."""

WantedTags = Mapping[str, str | Present]

_PRESENT_SCHEMA = {
    "type": "object",
    "properties": {"present": {"const": True}},
    "required": ["present"],
    "additionalProperties": False,
}


def _present_or(value: object, as_text: core_schema.ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, list):
        raise ValueError("must be one value, not a list; to select several, give a tier for each")
    if not isinstance(value, dict):
        return as_text(value)
    # A YAML file's scalars reach us as the text that was typed.
    if value.keys() != {"present"} or str(value["present"]).lower() != "true":
        raise ValueError("must be a value, or {present: true} to match any value")
    return {"present": True}


def or_present(text: Any) -> tuple[Any, ...]:
    """For `Annotated[str | Present, *or_present(T)]`: a tag's value, checked as the text type T.

    A plain union would report each mistake twice, once for each of its sides.
    """
    schema = GetPydanticSchema(
        lambda _, handler: core_schema.no_info_wrap_validator_function(
            _present_or, handler.generate_schema(text), serialization=core_schema.simple_ser_schema("any")
        )
    )
    return schema, WithJsonSchema({"anyOf": [{"type": "string", "minLength": 1}, _PRESENT_SCHEMA]})


TagValue = Annotated[str | Present, *or_present(Text)]
Tags = dict[Text, TagValue]


def exactly_one_of(*fields: str) -> Any:
    """A selector's validator, for the fields by which it can select: `exactly_one_of("tags", "names")`.

    The first is its tags or labels. An empty one is refused, since it would select the whole account.
    """

    def check(selector: Any) -> Any:
        first, *others = [name for name in fields if getattr(selector, name) is not None] or fields[:1]
        if others:
            raise field_error(first, f"give {others[0]} or {first}, not both")
        if not getattr(selector, first):
            entry = "entry in names" if first == "names" else f"{first[:-1]}, such as {{env: dev}}"
            rest = " or ".join(name for name in fields if name != first)
            raise field_error(first, f"give at least one {entry}, or give {rest}")
        return selector

    return model_validator(mode="after")(check)


def has_tags(tags: Mapping[str, str], wanted: WantedTags) -> bool:
    return all(
        tags.get(key) == value if isinstance(value, str) else key in tags for key, value in wanted.items()
    )


def describe_tags(wanted: WantedTags) -> str:
    return " ".join(f"{key}={value if isinstance(value, str) else '*'}" for key, value in wanted.items())


def describe_choice(word: str, tags: WantedTags | None, names: Sequence[str] | None) -> str:
    """ "tags app=shop" or "names a, b". `word` is what the provider calls its tags."""
    return f"{word} {describe_tags(tags)}" if tags else f"names {some_of(names or (), 3)}"
