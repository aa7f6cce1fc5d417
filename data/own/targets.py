"""Choosing the columns to predict, and telling regression from classification."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass

import numpy as np

from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.own.columns import Column
from gnn_lspe.data.own.settings import MAX_TARGETS, DataSettings, Kind
from gnn_lspe.data.own.splits import PARTS

NO_AND_YES = (
    ("false", "true"), ("no", "yes"), ("n", "y"), ("inactive", "active"), ("negative", "positive"), ("neg", "pos"),
)  # fmt: skip
IDENTIFIER = re.compile(
    r"(.*[\W_])?(id|idx|index|no\.?|nr\.?|cid|sid|cas|fold|split)|num|number|#|row|graph|name|title|unnamed.*", re.I
)
MAX_GUESSED_CLASSES, MAX_CLASSES = 10, 1_000
ROWS_TO_JUDGE, MAX_STRAYS = 20, 2  # In this many labels, a value that so few have is taken for a slip.


@dataclass(frozen=True)
class Targets:
    """`labels` is (rows, targets), NaN where missing. A class is its place in `classes`, and 1 is the positive one."""

    names: tuple[str, ...]
    task: Kind
    classes: tuple[str, ...]
    labels: Array


def find_column(columns: list[Column], name: str, origin: str, others: tuple[str, ...] = ()) -> Column:
    """`others` are what else the name could have meant."""
    name = " ".join(name.split())
    found = [x for x in columns if x.name == name] or [x for x in columns if x.name.lower() == name.lower()]
    if not found:
        hint = suggest(name, [*others, *(x.name for x in columns)])
        raise UserError(f"{origin} has no column '{name}'. {textwrap.shorten(hint, 300, placeholder=' ...')}")
    if len(found) > 1:
        raise UserError(f"{origin} has {len(found)} columns named '{name}'. Rename all but one.")
    return found[0]


def listed(names: list[str] | tuple[str, ...], most: int = 6) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _words(column: Column) -> Counter[str]:
    counts = Counter[str]()
    for key, count, present in zip(column.keys, column.counts.tolist(), column.is_present, strict=True):
        counts[key] += count * bool(present)
    return +counts


def _yes_word(column: Column) -> str | None:
    """If its two commonest words say no and yes."""
    common = {word for word, _ in _words(column).most_common(2)} if not column.is_number.any() else set()
    return next((pair[1] for pair in NO_AND_YES if common and common <= set(pair)), None)


def _is_identifier(column: Column) -> bool:
    if IDENTIFIER.fullmatch(column.name) or set(column.keys) <= {*PARTS, ""} and column.is_present.any():
        return True
    if not all(key.isascii() and key.isdecimal() and len(key) < 16 for key in column.keys):
        return False
    numbers = np.array(list(map(int, column.keys)))
    rising = len(numbers) == len(column.codes) > 2 and (np.diff(numbers) > 0).all()
    return bool(rising and numbers[-1] - numbers[0] < 2 * len(numbers))


def _candidates(columns: list[Column], origin: str) -> list[Column]:
    """The columns of numbers or of yes and no or, failing those, the one with a few classes."""
    rest = [column for column in columns if not _is_identifier(column)]
    found = [column for column in rest if column.numeric or _yes_word(column)]
    few = [x for x in rest if 2 <= len(_words(x)) <= min(MAX_GUESSED_CLASSES, len(x.codes) // 2)]
    if not found and len(few) != 1:
        names = f"Its other columns are {listed([x.name for x in columns])}. Name one with --target."
        raise UserError(f"Found nothing to predict in {origin}. {names if columns else 'Add a column of labels.'}")
    return found or few


def _values(column: Column) -> Array | None:
    """The number for each text, with no as 0 and yes as 1, or None if it holds other words."""
    if column.numeric or not column.is_present.any():
        return column.numbers
    pair = next((pair for pair in NO_AND_YES if set(_words(column)) <= set(pair)), None)
    return pair and np.array([pair.index(key) if key in pair else np.nan for key in column.keys])


def _guess(column: Column) -> Kind:
    if (values := _values(column)) is None:
        if column.is_number.any():
            column.refuse(column.is_present & ~column.is_number, "is not a number, as others are. Correct it.")
        return "binary" if len(_words(column)) <= 2 else "multiclass"
    distinct, count = np.unique(values[column.is_present]), column.counts[column.is_present].sum()
    if set(distinct) <= {0, 1} or set(distinct) in ({-1, 1}, {1, 2}):
        return "binary"
    in_a_row = distinct[0] in (-1, 0, 1) and np.array_equal(distinct, distinct[0] + np.arange(len(distinct)))
    return "multiclass" if in_a_row and 3 <= len(distinct) <= min(MAX_GUESSED_CLASSES, count // 2) else "regression"


def _strays(column: Column) -> Array:
    """The texts that look like slips, which must not become a class, or turn classes into a quantity."""
    judged = column.counts[column.is_present].sum() >= ROWS_TO_JUDGE
    if (values := _values(column)) is None:
        words = _words(column)
        return np.array(
            [judged and words[key] == 1 and 2 < len(words) <= len(column.codes) // 2 for key in column.keys]
        )
    strays: Array = column.is_present & (values != 0) & (values != 1)
    return strays & (judged and 0 in values and 1 in values and column.counts[strays].sum() <= MAX_STRAYS)


def _task(columns: list[Column], named: bool, origin: str) -> Kind:
    kinds = {column.name: _guess(column) for column in columns if column.is_present.any()}
    found = set(kinds.values())
    others = [column for column in columns if kinds.get(column.name, "binary") != "binary"]
    if others and all(_strays(column).any() for column in others):
        others[0].refuse(
            _strays(others[0]), "is unlike the other labels. Correct it or, if it is right, name the --task."
        )
    if len(columns) == 1 or found == {"binary"}:
        return next(iter(found), "regression")
    if "binary" not in found and all(_values(column) is not None for column in columns):
        return "regression"  # Beside others, a few whole numbers are counts.
    groups = "; ".join(f"{kind}: {listed([x for x in kinds if kinds[x] == kind], 4)}" for kind in sorted(found))
    remedy = (
        "Train them in separate runs, or pass --task regression." if named else "Name those to predict with --target."
    )
    raise UserError(f"The columns of {origin} do not make one task ({groups}). {remedy}")


def _class_names(column: Column) -> list[str | None]:
    """For each text: a number in its shortest form, or a word as it was first written."""
    if column.numeric:
        return [None if np.isnan(x) else f"{x + 0:.15g}" for x in column.numbers]
    spellings = dict(zip(reversed(column.keys), reversed(column.texts), strict=True))
    return [spellings[key] if present else None for key, present in zip(column.keys, column.is_present, strict=True)]


def _class_labels(column: Column, task: Kind, classes: tuple[str, ...]) -> tuple[tuple[str, ...], Array]:
    names = _class_names(column)
    if not classes:
        distinct = {name for name in names if name is not None}
        classes = tuple(sorted(distinct, key=float) if column.numeric else sorted(distinct, key=str.lower))
        if task == "binary" and len(classes) == 2 and classes[0].lower() in classes[1].lower():
            classes = classes[::-1]  # As in mutagen and nonmutagen.
    most = 2 if task == "binary" else MAX_CLASSES
    if not 2 <= len(classes) <= most:
        raise UserError(
            f"The column '{column.name}' has {len(classes):,} classes ({listed(classes)}), and a {task} task has "
            f"{'2' if most == 2 else f'2 to {most:,}'}. Correct it, or choose another --target or --task."
        )
    places = {name.lower(): place for place, name in enumerate(classes)}
    values = np.array([np.nan if name is None else places.get(name.lower(), -1) for name in names], float)
    if (values < 0).any():
        column.refuse(values < 0, f"is not one of the classes {listed(classes)}. Correct it.")
    return classes, values


def _flags(column: Column) -> Array | None:
    """0 and 1 for each text, if it holds those, -1 and 1, or no and yes."""
    if (values := _values(column)) is None:
        return None
    distinct = set(values[column.is_present])
    return values.clip(min=0) if distinct <= {0, 1} or distinct <= {-1, 1} else None


def read_targets(columns: list[Column], settings: DataSettings, origin: str) -> Targets:
    names = settings.target or [column.name for column in _candidates(columns, origin)]
    if len(names) > MAX_TARGETS:
        raise UserError(f"{origin} has over {MAX_TARGETS:,} columns to predict. Name some with --target.")
    by_name = Counter(column.name for column in columns)
    unique = {column.name: column for column in columns if by_name[column.name] == 1}
    chosen = list(
        {id(x): x for x in (unique.get(name) or find_column(columns, name, origin) for name in names)}.values()
    )
    task, classes = settings.task or _task(chosen, bool(settings.target), origin), settings.classes
    values = []
    for column in chosen:
        if task == "regression":
            values.append(column.numbers)
        elif task == "binary" and not settings.classes and (flags := _flags(column)) is not None:
            values.append(flags)
        elif len(chosen) == 1:
            classes, labels = _class_labels(column, task, settings.classes)
            values.append(labels)
        else:
            raise UserError(
                f"The column '{column.name}' of {origin} has classes other than 0 and 1, so it must be a run's only "
                "target. Name it alone with --target."
            )
    labels = np.stack([x.astype(np.float32)[column.codes] for x, column in zip(values, chosen, strict=True)], axis=1)
    return Targets(tuple(column.name for column in chosen), task, () if task == "regression" else classes, labels)
