"""The exceptions of the package. The native module finds them here by name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._reply import Reply


class MoldeError(Exception):
    """The base of the others."""


class LoadError(MoldeError):
    """A model or a fit cannot be found, fetched or loaded."""


class RequestError(MoldeError, ValueError):
    """The request was rejected before its first token."""


class SchemaError(RequestError):
    """The schema cannot be enforced. The message has the keyword and its place."""


class PromptTooLong(RequestError):
    """The prompt leaves no room in the context for an answer."""


class GenerationError(MoldeError):
    """The model has failed, the request was cancelled, or the engine is closed."""


class NoValue(MoldeError):
    """There is a `reply`, but it cannot be taken for data."""

    reply: Reply[Any]


class Incomplete(NoValue):
    """The reply was cut, finished within its budget, or is a call. Its `stop_reason` says which."""


class Overruled(NoValue):
    """The value is valid, but the model wanted one that the schema does not allow."""


class InvalidValue(NoValue):
    """The value follows the schema, but not a validator that no schema can express."""


class SchemaWarning(UserWarning):
    """A part of a schema may not mean what its author expects."""
