"""The engine, and the types of what each call gives."""

import asyncio
import os
import threading
import weakref
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack, overload

from pydantic_core import to_json

from . import _native
from ._fit import Fit
from ._options import ChatOptions, EngineOptions, Options, check_names
from ._progress import Bar
from ._reply import Reply, read_reply
from ._stream import Stream
from ._table import texts_of
from ._task import Messages, Task
from .errors import GenerationError

T = TypeVar("T")

Text = str | Messages
Model = str | os.PathLike[str]


class Engine:
    """A loaded model. Threads and tasks may share it, and their requests share batches.

    `output`, in each call, is a Pydantic model, a dataclass, any other type that Pydantic knows, or
    a JSON Schema as a dict. A conversation, as a list of messages, may stand in for one `text`.
    """

    path: Path
    """The model's GGUF file."""

    def __init__(
        self,
        model: Model | None = None,
        *,
        progress: bool | None = None,
        **options: Unpack[EngineOptions],
    ) -> None:
        """Loads a GGUF file, a folder, a name from `molde models`, or `owner/name` on the hub."""
        check_names(options, EngineOptions)
        with Bar(progress, "B") as bar:
            name = model or os.environ.get("MOLDE_MODEL") or _native.DEFAULT_MODEL
            self.path = _native.fetch(os.fspath(name), bar.show)
        self._engine = _native.Engine(
            self.path,
            context=options.get("context"),
            parallel=options.get("parallel", 8),
            threads=options.get("threads"),
            chat_template=options.get("chat_template"),
            check_memory=options.get("check_memory", True),
        )
        # This also runs at exit, before llama.cpp's own state is torn down under a running pass.
        self._close = weakref.finalize(self, self._engine.close)

    def close(self) -> None:
        """Cancels what is under way, and frees the model."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @overload
    def parse(self, text: Text, output: type[T], **options: Unpack[Options]) -> T: ...
    @overload
    def parse(self, text: Text, output: object, **options: Unpack[Options]) -> Any: ...
    def parse(self, text: Text, output: object, **options: Unpack[Options]) -> Any:
        """Answers with a value. If that was cut or overruled, it raises a `NoValue`."""
        return self.create(text, output, **options).value

    @overload
    async def aparse(self, text: Text, output: type[T], **options: Unpack[Options]) -> T: ...
    @overload
    async def aparse(self, text: Text, output: object, **options: Unpack[Options]) -> Any: ...
    async def aparse(self, text: Text, output: object, **options: Unpack[Options]) -> Any:
        """As `parse`, for asyncio. Cancelling the task cancels the request."""
        return (await self.acreate(text, output, **options)).value

    @overload
    def create(self, text: Text, output: type[T], **options: Unpack[ChatOptions]) -> Reply[T]: ...
    @overload
    def create(
        self, text: Text, output: object = None, **options: Unpack[ChatOptions]
    ) -> Reply[Any]: ...
    def create(
        self, text: Text, output: object = None, **options: Unpack[ChatOptions]
    ) -> Reply[Any]:
        """Gives the whole reply, however it stopped. With no `output`, its value is its text."""
        return self.stream(text, output, **options).reply()

    @overload
    async def acreate(
        self, text: Text, output: type[T], **options: Unpack[ChatOptions]
    ) -> Reply[T]: ...
    @overload
    async def acreate(
        self, text: Text, output: object = None, **options: Unpack[ChatOptions]
    ) -> Reply[Any]: ...
    async def acreate(
        self, text: Text, output: object = None, **options: Unpack[ChatOptions]
    ) -> Reply[Any]:
        """As `create`, for asyncio."""
        # Some schemas take a second to compile, which must not hold up the loop.
        stream = await asyncio.to_thread(lambda: self.stream(text, output, **options))
        return await stream.areply()

    @overload
    def stream(self, text: Text, output: type[T], **options: Unpack[ChatOptions]) -> Stream[T]: ...
    @overload
    def stream(
        self, text: Text, output: object = None, **options: Unpack[ChatOptions]
    ) -> Stream[Any]: ...
    def stream(
        self, text: Text, output: object = None, **options: Unpack[ChatOptions]
    ) -> Stream[Any]:
        """Starts a request, and returns without waiting for the model."""
        check_names(options, ChatOptions)
        single, messages = (text, ()) if isinstance(text, str) else (None, text)
        task = Task(output, options, messages)
        return Stream(self._engine.stream(task.native, single), task, self)

    @overload
    def map(
        self,
        texts: Iterable[Any],
        output: type[T],
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[T]]: ...
    @overload
    def map(
        self,
        texts: Iterable[Any],
        output: object,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[Any]]: ...
    def map(
        self,
        texts: Iterable[Any],
        output: object,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[Any]]:
        """A reply for each text of a list or a column, in order.

        A text that is missing, too long or cut raises nothing here. Its reply has an `error`.
        """
        return self._map(texts, self._checked(output, options), progress)

    @overload
    async def amap(
        self,
        texts: Iterable[Any],
        output: type[T],
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[T]]: ...
    @overload
    async def amap(
        self,
        texts: Iterable[Any],
        output: object,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[Any]]: ...
    async def amap(
        self,
        texts: Iterable[Any],
        output: object,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[Any]]:
        """As `map`, for asyncio."""
        task = await asyncio.to_thread(self._checked, output, options)
        abandoned = threading.Event()
        try:
            return await asyncio.to_thread(self._map, texts, task, progress, abandoned)
        finally:
            abandoned.set()

    def fit(
        self,
        examples: Iterable[tuple[str, Any]],
        output: object,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> Fit:
        """Learns from pairs of a text and its right value, which may be a dict of some fields.

        Pass the result as `fit`, with the same `output`, `prompt` and `system`.
        """
        check_names(options, Options)
        task = Task(output, {**options, "fit": None})
        labelled = [(text, to_json(label, by_alias=True).decode()) for text, label in examples]
        with Bar(progress, "example") as bar:
            return Fit(self._engine.fit(task.native, labelled, partial(bar.show, "Learning")))

    def _checked(self, output: object, options: Options) -> Task:
        """A task for many texts. What would be wrong with each of them is raised at once."""
        check_names(options, Options)
        task = Task(output, options)
        self._engine.check(task.native)
        return task

    def _map(
        self,
        column: Iterable[Any],
        task: Task,
        progress: bool | None,
        abandoned: threading.Event | None = None,
    ) -> list[Reply[Any]]:
        texts = texts_of(column)

        def report(done: int) -> None:
            if abandoned and abandoned.is_set():
                raise GenerationError("the task was cancelled")
            bar.show("Answering", done, len(texts))

        with Bar(progress, "text") as bar:
            return [read_reply(it, task) for it in self._engine.map(task.native, texts, report)]
