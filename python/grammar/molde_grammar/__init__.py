"""Which tokens may come next, so that a model's output matches a JSON Schema.

A `Vocabulary` is prepared once for a model, a `Grammar` once for a schema, and a `Matcher` once for
each output.
"""

from ._native import Grammar, Matcher, MatchError, SchemaError, Vocabulary, fill_masks

__all__ = ["Grammar", "MatchError", "Matcher", "SchemaError", "Vocabulary", "fill_masks"]
