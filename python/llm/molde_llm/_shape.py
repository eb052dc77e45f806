"""From a Python type to its JSON Schema, and from JSON text back to that type."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from ._bounds import BoundedSchemas
from .errors import SchemaError


@dataclass(frozen=True)
class Shape:
    """A schema, and what makes a value of text that follows it."""

    schema: Any
    read: Callable[[str], Any]


def shape_of(output: object) -> Shape:
    """Takes a JSON Schema, or any type that Pydantic knows."""
    if isinstance(output, Mapping):
        return Shape(dict(output), json.loads)
    if isinstance(output, str):
        raise TypeError("expected a type or a dict; read a schema's text with `json.loads`")
    # Only classes are cached: `Literal["a", "b"]` equals `Literal["b", "a"]`, but is another prompt.
    return _of_class(output) if isinstance(output, type) else _of_type(output)


def _of_type(output: Any) -> Shape:
    try:
        adapter = TypeAdapter(output)
        return Shape(adapter.json_schema(schema_generator=BoundedSchemas), adapter.validate_json)
    except PydanticUserError as error:
        raise SchemaError(f"{output!r} has no JSON Schema: {error.message}") from error


_of_class = lru_cache(maxsize=256)(_of_type)
