"""Asking an LLM for JSON of a given shape, and checking an answer, whoever gave it."""

from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from cashew.errors import BadInput, LLMFailure
from cashew.llm import Model
from cashew.llm.base import parse_json
from cashew.text.fields import objects

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_NOT_SUPPORTED = ("default", "title", "description", "minLength")  # by the strict modes of the providers


class Answer(BaseModel):
    """An optional field that a model got wrong takes its default.

    A required one makes the answer invalid, and so does a list of objects, which must not be dropped unseen.
    """

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return validate(value)
        except ValidationError:
            field = cls.model_fields[info.field_name or ""]
            if field.is_required() or objects(value):
                raise
            return field.get_default(call_default_factory=True)


A = TypeVar("A", bound=Answer)


def _strict(schema: dict[str, Any], named: dict[str, Any]) -> dict[str, Any]:
    """Every property is required and no other is allowed. References are written out, for local servers."""
    if "$ref" in schema:
        return _strict(named[schema["$ref"].rpartition("/")[2]], named)
    plain = {key: value for key, value in schema.items() if key not in (*_NOT_SUPPORTED, "$defs")}
    if "items" in plain:
        plain["items"] = _strict(plain["items"], named)
    if "properties" in plain:
        plain["properties"] = {name: _strict(inner, named) for name, inner in plain["properties"].items()}
        plain |= {"required": list(plain["properties"]), "additionalProperties": False}
    return plain


def read(shape: type[A], given: Any) -> A:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise BadInput(
            f"The answer is not in the shape that the prompt asks for: at {place}, {first['msg'].lower()}. "
            "Nothing was stored; correct it and repeat."
        ) from error


def ask(model: Model, instructions: str, prompt: str, shape: type[A]) -> A:
    schema = shape.model_json_schema()
    reply = model.text(instructions, prompt, _strict(schema, schema.get("$defs", {})))
    try:
        return read(shape, parse_json(reply))
    except ValueError as error:
        raise LLMFailure(f"{model.name} did not reply with valid JSON.") from error
    except BadInput as error:
        raise LLMFailure(f"{model.name} gave a malformed reply.") from error
