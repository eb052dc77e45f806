"""A bar on standard error, which appears only once there is something to wait for."""

import sys
from typing import Any, Self

from tqdm.auto import tqdm


class Bar:
    """`is_shown=None` shows it on a terminal and in a notebook, and not in a log."""

    def __init__(self, is_shown: bool | None, unit: str) -> None:
        if is_shown is None:
            is_shown = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._is_shown = is_shown
        self._unit = unit
        self._step: str | None = None
        self._bar: Any = None

    def show(self, step: str, done: int, total: int) -> None:
        if not self._is_shown:
            return
        if step != self._step:
            self.__exit__()
            self._step, scales = step, self._unit == "B"
            # Texts end in bursts, so the rate is the mean of the whole run.
            self._bar = tqdm(
                desc=step, total=total, unit=self._unit, unit_scale=scales, smoothing=0
            )
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
