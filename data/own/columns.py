"""Reading a column's cells as numbers, as people write them."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.inputs.rows import printable

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "nd", "n.d.", "-", "--", "\N{EN DASH}", "?", "."}
MISSING_AMONG_NUMBERS = {"none", "missing"}  # Among words, these may be classes.
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)  # Its mark may be that of thousands.
LARGEST = 1e30  # Labels are held in float32.


@dataclass(frozen=True)
class Column:
    """`codes` gives each row's place among the distinct `texts`. `locate` names a row for a message."""

    name: str
    codes: Array
    texts: list[str]
    separator: str | None
    locate: Callable[[int], str]

    @classmethod
    def of(cls, name: str, cells: Sequence[str], separator: str | None, locate: Callable[[int], str]) -> "Column":
        places = {text: place for place, text in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
        return cls(name, codes, [printable(text) for text in places], separator, locate)

    @cached_property
    def keys(self) -> list[str]:
        """The texts, without differences of case or spacing."""
        return [" ".join(text.lower().replace("\N{MINUS SIGN}", "-").split()) for text in self.texts]

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def is_number(self) -> Array:
        return np.array([bool(NUMBER.fullmatch(key)) for key in self.keys])

    @cached_property
    def is_present(self) -> Array:
        missing = MISSING | MISSING_AMONG_NUMBERS if self.is_number.any() else MISSING
        return np.array([key not in missing for key in self.keys])

    @property
    def numeric(self) -> bool:
        """Whether at least half of what it holds is numbers."""
        return bool(
            self.is_number.any() and 2 * self.counts[self.is_number].sum() >= self.counts[self.is_present].sum()
        )

    def refuse(self, bad: Array, problem: str) -> NoReturn:
        """Name the first row that holds one of the `bad` texts."""
        rows = np.flatnonzero(bad[self.codes])
        others = f" Rows like it: {len(rows):,}." * (len(rows) > 1)
        text = self.texts[self.codes[rows[0]]][:60]
        raise UserError(f"{self.locate(rows[0])}, column '{self.name}': '{text}' {problem}{others}")

    def _check_marks(self) -> None:
        commas, points = (self.is_number & [mark in key for key in self.keys] for mark in ",.")
        grouped = np.array([bool(GROUPED.fullmatch(key)) for key in self.keys])
        if commas.any() and points.any():
            rarer = min(commas, points, key=lambda marked: self.counts[marked].sum())
            self.refuse(rarer, "has another decimal mark than the rest. Use one mark, and none for thousands.")
        # Those who separate cells with semicolons write decimal commas.
        doubtful = points if self.separator == ";" else commas
        whole = self.is_number & ~commas & ~points
        if doubtful.any() and grouped[doubtful].all() and (whole.any() or self.separator != ";"):
            self.refuse(doubtful, "could have a decimal mark or one for thousands. Write it as 1234, or as 1.2340.")

    @cached_property
    def numbers(self) -> Array:
        """The value of each text, or NaN where it is missing. Anything else is an error."""
        if (words := self.is_present & ~self.is_number).any():
            self.refuse(words, "is not a number. Correct it, or leave it empty if the label is missing.")
        self._check_marks()
        known = zip(self.keys, self.is_number, strict=True)
        numbers = np.array([float(key.replace(",", ".")) if is_number else math.nan for key, is_number in known])
        sizes = np.nan_to_num(abs(numbers))
        if (extreme := sizes > (0 if sizes.max() < 1 / LARGEST else LARGEST)).any():
            self.refuse(extreme, "is too large or too small to learn. Change the unit, or take logarithms.")
        return numbers
