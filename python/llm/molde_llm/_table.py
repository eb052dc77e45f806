"""Columns in, and columns out. No library of tables is imported unless it is asked for."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ._reply import Reply


def texts_of(column: Any) -> list[str | None]:
    """Takes any iterable of strings, or a column of Arrow, pandas or Polars."""
    # Each of these can be iterated over, and would give something other than its texts.
    if isinstance(column, str | bytes | Mapping) or hasattr(column, "columns"):
        raise TypeError(f"expected a list or one column of texts, not {type(column).__name__}")
    if hasattr(column, "to_pylist"):
        column = column.to_pylist()
    elif hasattr(column, "isna"):
        column = [None if gone else text for text, gone in zip(column, column.isna(), strict=True)]
    texts = list(column)
    for row, text in enumerate(texts):
        if not isinstance(text, str | None):
            raise TypeError(f"row {row} is {type(text).__name__}, and not text")
    return texts


def to_arrow(replies: Iterable[Reply[Any]]) -> Any:
    """A `pyarrow.Table` with a row for each reply. Its columns have the same types for any schema.

    `value` is JSON text, and is null exactly where `error` is not.
    """
    import pyarrow as pa

    text = pa.string()
    schema = pa.schema(
        {
            "value": text,
            "error": text,
            "stop_reason": text,
            "overruled": pa.list_(text),
            "finished": text,
            "confidence": text,
            "sources": text,
        }
    )
    return pa.Table.from_pylist([_row(reply) for reply in replies], schema)


def _row(reply: Reply[Any]) -> dict[str, Any]:
    details = {name: getattr(reply, name) for name in ("finished", "confidence", "sources")}
    return {
        "value": reply.text if reply.has_valid_value else None,
        "error": None if reply.has_valid_value else str(reply.error),
        "stop_reason": reply.stop_reason,
        "overruled": reply.overruled,
        **{name: json.dumps(it, default=asdict) for name, it in details.items() if it},
    }
