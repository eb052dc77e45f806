"""A reply as it is written."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any, Generic, Self, TypeVar

from . import _native
from ._reply import Reply, read_reply
from ._task import Task

T = TypeVar("T")


class Stream(Generic[T]):
    """The pieces of a reply's text, for `for` or `async for`. It has one reader.

    Leaving its `with` block, or dropping it, cancels the request.
    """

    def __init__(self, events: _native.Stream, task: Task, engine: object) -> None:
        self._events = events
        self._task = task
        # An engine that is dropped cancels its requests.
        self._engine = engine

    def __iter__(self) -> Iterator[str]:
        return filter(None, map(_text_of, self.events()))

    async def __aiter__(self) -> AsyncIterator[str]:
        async for event in self.aevents():
            if text := _text_of(event):
                yield text

    def events(self) -> Iterator[dict[str, Any]]:
        """The events of the Messages API, which also have thoughts and the inputs of calls."""
        while event := self._events.next_event():
            yield json.loads(event)

    async def aevents(self) -> AsyncIterator[dict[str, Any]]:
        """As `events`, for asyncio."""
        while True:
            await self._ready(whole=False)
            if not (event := self._events.next_event()):
                return
            yield json.loads(event)

    def reply(self) -> Reply[T]:
        """Waits for the end, and gives the whole reply."""
        return read_reply(self._events.reply(), self._task)

    async def areply(self) -> Reply[T]:
        """As `reply`, for asyncio."""
        await self._ready(whole=True)
        return self.reply()

    def cancel(self) -> None:
        """Frees the request's place in the engine. Any thread may call it."""
        self._events.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    async def _ready(self, *, whole: bool) -> None:
        news = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)
        try:
            while not self._events.is_ready(whole, wake):
                await news.wait()
                news.clear()
        except asyncio.CancelledError:
            self.cancel()
            raise


def _text_of(event: dict[str, Any]) -> str:
    return str(event.get("delta", {}).get("text", ""))
