"""A logits processor for `generate` in Hugging Face transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from . import Grammar, Matcher, Vocabulary, fill_masks

__all__ = ["LogitsProcessor"]


class LogitsProcessor(transformers.LogitsProcessor):
    """Keeps each sequence within a grammar. It serves one call of `generate` at a time.

    A row's mask follows from the tokens that the row holds now, so beams may change places and
    drafts may be taken back.
    """

    supports_continuous_batching = False

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        self._start = Matcher(grammar, vocabulary)
        self._vocabulary = vocabulary
        self.reset()

    def reset(self) -> None:
        """Takes the next input for a prompt, even if it is the last input and one more token."""
        self._matchers: list[Matcher] = []
        self._prompt_length = 0
        self._previous: NDArray[Any] = np.empty((0, 0))

    def is_complete(self, tokens: Sequence[int]) -> bool:
        """Whether generated tokens hold a whole value and its stop token. Padding may follow."""
        matcher = self._start.fork()
        matcher.seek(tokens)
        return matcher.has_stopped

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        rows = input_ids.cpu().numpy().copy()
        if not self._continues(rows):
            self._prompt_length = rows.shape[1]
            self._matchers = [self._start.fork() for _ in rows]
        self._previous = rows
        # A row that has left the grammar is padded, a dead beam or a wrong draft, and is not read.
        for matcher, row in zip(self._matchers, rows, strict=True):
            matcher.seek(row[self._prompt_length :].tolist())

        width = scores.shape[-1]
        words = max(self._vocabulary.mask_words, -(-width // 32))
        bitmask = np.empty((len(rows), words), dtype=np.int32)
        fill_masks(self._matchers, bitmask)
        bits = np.unpackbits(bitmask.view(np.uint8), axis=1, count=width, bitorder="little")
        return scores.masked_fill(torch.from_numpy(bits == 0).to(scores.device), -torch.inf)

    def _continues(self, rows: NDArray[Any]) -> bool:
        """Whether each row is the start of a previous one, and one more token."""
        known = rows.shape[1] - 1
        if len(rows) != len(self._previous) or known < self._prompt_length:
            return False
        starts = {row[:known].tobytes() for row in self._previous}
        return all(row[:known].tobytes() in starts for row in rows)
