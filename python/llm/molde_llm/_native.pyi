from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, final

__all__ = [
    "DEFAULT_MODEL",
    "Engine",
    "Fit",
    "Stream",
    "Task",
    "fetch",
    "load_kernels",
    "run_command",
]

DEFAULT_MODEL: str

def load_kernels(folder: Path) -> None: ...
def run_command(arguments: Sequence[str]) -> int: ...
def fetch(model: str, progress: Callable[[str, int, int], None]) -> Path: ...

@final
class Fit:
    def __new__(cls, data: bytes) -> Self: ...
    def to_bytes(self) -> bytes: ...
    @property
    def examples_digest(self) -> str: ...

@final
class Task:
    def __new__(cls, body: str, prompt: str, fit: Fit | None) -> Self: ...
    @property
    def warnings(self) -> list[str]: ...

@final
class Stream:
    def next_event(self) -> str | None: ...
    def reply(self) -> str: ...
    def is_ready(self, whole: bool, wake: Callable[[], object]) -> bool:
        """Whether `reply`, or else `next_event`, would not wait. If it would, `wake` is called."""

    def cancel(self) -> None: ...

@final
class Engine:
    def __new__(
        cls,
        path: Path,
        *,
        context: int | None,
        parallel: int,
        threads: int | None,
        chat_template: str | None,
        check_memory: bool,
    ) -> Self: ...
    def stream(self, task: Task, text: str | None) -> Stream: ...
    def check(self, task: Task) -> None:
        """Raises what would be wrong with every text."""

    def map(
        self, task: Task, texts: Sequence[str | None], progress: Callable[[int], None]
    ) -> list[str]:
        """`progress` is also called while nothing happens, and stops the work by raising."""

    def fit(
        self, task: Task, examples: Sequence[tuple[str, str]], progress: Callable[[int, int], None]
    ) -> Fit: ...
    def close(self) -> None: ...
