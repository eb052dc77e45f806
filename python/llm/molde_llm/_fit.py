"""What was learnt from examples."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from . import _native


@dataclass(frozen=True)
class Fit:
    """What `Engine.fit` has learnt, for one model and one task. It can be pickled.

    It holds some examples whole and the words of all, so it is as private as they are.
    """

    _learnt: _native.Fit

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads what `save`, or the command's `--save-fit`, has written."""
        return cls._of_bytes(Path(path).read_bytes())

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self._learnt.to_bytes())

    @classmethod
    def _of_bytes(cls, data: bytes) -> Self:
        return cls(_native.Fit(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of_bytes, (self._learnt.to_bytes(),)
