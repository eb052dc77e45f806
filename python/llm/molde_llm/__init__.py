"""Typed values and strict tool calls from a language model on this machine."""

from pathlib import Path

from . import _native
from ._engine import Engine
from ._fit import Fit
from ._options import ChatOptions, EngineOptions, Options
from ._reply import Confidence, Finished, Reply, Source, Usage
from ._stream import Stream
from ._table import to_arrow
from ._tools import Tool, ToolCall
from .errors import (
    GenerationError,
    Incomplete,
    InvalidValue,
    LoadError,
    MoldeError,
    NoValue,
    Overruled,
    PromptTooLong,
    RequestError,
    SchemaError,
    SchemaWarning,
)

__all__ = [
    "ChatOptions",
    "Confidence",
    "Engine",
    "EngineOptions",
    "Finished",
    "Fit",
    "GenerationError",
    "Incomplete",
    "InvalidValue",
    "LoadError",
    "MoldeError",
    "NoValue",
    "Options",
    "Overruled",
    "PromptTooLong",
    "Reply",
    "RequestError",
    "SchemaError",
    "SchemaWarning",
    "Source",
    "Stream",
    "Tool",
    "ToolCall",
    "Usage",
    "to_arrow",
]

_native.load_kernels(Path(__file__).absolute().with_name("lib"))
