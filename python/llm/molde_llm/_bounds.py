"""Puts into a schema the bounds that Pydantic checks but does not write, or writes by its own names.

For `Annotated[int, AfterValidator(abs), Field(gt=5)]` it writes `{"gt": 5}`, which no draft knows.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

_KEYWORDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_COUNTED = {"array": "Items", "object": "Properties"}
_DECIMAL_TEXT = {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"}


class BoundedSchemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        """A title that repeats its key would only lengthen the prompt."""
        return False

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        written = super().generate_inner(schema)
        branches = written.get("anyOf", [])
        # The bounds of a date have no keyword.
        if any(it.get("type") in ("integer", "number") for it in [written, *branches]):
            for name in [name for name in _KEYWORDS if name in written]:
                bound = written.pop(name)
                written[_KEYWORDS[name]] = float(bound) if isinstance(bound, str) else bound
                if _DECIMAL_TEXT in branches:
                    branches.remove(_DECIMAL_TEXT)
        # On a union, any length is written as that of a string.
        for end in ("min", "max"):
            for branch in branches:
                if f"{end}Length" in written and (unit := _COUNTED.get(branch.get("type"))):
                    branch[end + unit] = written[f"{end}Length"]
        return written

    def chain_schema(self, schema: core_schema.ChainSchema) -> JsonSchemaValue:
        """A pattern that follows a validator is a later step of a chain."""
        written = super().chain_schema(schema)
        for step in schema["steps"][1:]:
            inner: Any = step.get("schema", step)
            if pattern := inner.get("pattern"):
                written.setdefault("pattern", getattr(pattern, "pattern", pattern))
        return written

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Pydantic also allows any string, to which no bound applies."""
        number: JsonSchemaValue = super().decimal_schema(schema)["anyOf"][0]
        places, digits = schema.get("decimal_places"), schema.get("max_digits")
        if places is not None:
            number.setdefault("multipleOf", float(f"1e-{places}"))
        if digits is not None:
            limit = 10 ** (digits - (places or 0))
            number["exclusiveMaximum"] = min(limit, number.get("exclusiveMaximum", limit))
            number["exclusiveMinimum"] = max(-limit, number.get("exclusiveMinimum", -limit))
        return number if len(number) > 1 else {"anyOf": [number, dict(_DECIMAL_TEXT)]}
