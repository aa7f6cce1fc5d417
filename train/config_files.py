"""Reading configs: JSON or YAML, with inheritance, grids and overrides."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

import yaml

from gnn_lspe.data.catalogue import DATASETS
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.train.config import KEYS, LIST_KEYS, NEVER_READ, SECTIONS, Config, Raw, is_path, resolve
from gnn_lspe.train.grids import expand, matches

BUNDLED = Path(__file__).parent.parent / "configs"
SUFFIXES = (".json", ".yaml", ".yml")
IF_PAPER = "if_paper."
MAX_BYTES = 1_000_000
MAX_ANCESTORS = 32
# The original's files hold these whether or not they act.
ORIGINAL_IDLE = NEVER_READ | {f"net_params.{key}" for key in ("alpha_loss", "lambda_loss", "pos_enc_dim", "residual")}

Flat = dict[str, Any]  # Settings by dotted key.


@dataclass(frozen=True)
class ConfigFile:
    """A file, or one cell of a grid file."""

    path: Path
    cell: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.cell}" if self.cell else str(self.path)


@cache
def bundled_configs() -> dict[str, ConfigFile]:
    found: dict[str, ConfigFile] = {}
    for path in sorted(path for path in BUNDLED.rglob("*") if path.suffix in SUFFIXES and path.stem[0] != "_"):
        if path.stem.endswith("_grid"):
            found |= {cell: ConfigFile(path, cell) for cell in expand(parse_file(path)["grid"], path)}
        else:
            found[path.stem] = ConfigFile(path)
    return found


def find_config(name: str | Path, folder: Path = Path()) -> ConfigFile:
    """The file `name` or, for `FILE:CELL`, that cell, relative to `folder`. Or else the bundled config of that name."""
    path, (grid, _, cell) = folder / Path(name).expanduser(), str(name).rpartition(":")
    if path.is_file():
        return ConfigFile(path)
    if grid and (folder / Path(grid).expanduser()).is_file():
        return ConfigFile(folder / Path(grid).expanduser(), cell)
    if str(name) in (bundled := bundled_configs()):
        return bundled[str(name)]
    hint = suggest(path.stem, bundled)
    hint = hint if hint.startswith("Did") else "`gnn-lspe configs` lists them."
    raise UserError(f"There is no config file {path}, and no bundled config of that name. {hint}")


def _once_each(pairs: list[tuple[Any, Any]]) -> Raw:
    """Both parsers would silently keep the last of two values."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"'{key}' is set twice")
    return dict(pairs)


class _StrictYaml(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        _once_each([(str(key.value), None) for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        return super().construct_mapping(node, deep)


def parse_file(path: Path) -> Raw:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes, which is too large for a config. Check the path.")
    try:
        text, is_json = path.read_bytes(), path.suffix.lower() == ".json"
        raw = json.loads(text, object_pairs_hook=_once_each) if is_json else yaml.load(text, _StrictYaml)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise UserError(f"Cannot parse {path}: {' '.join(str(error).split())}. Correct it there.") from error
    if not isinstance(raw, dict):
        raise UserError(f"{path} must hold keys and values, such as model and dataset.")
    return raw


def flatten(raw: Mapping[Any, Any], origin: str) -> Flat:
    """Settings by dotted key. An unknown key is an error that names `origin`."""
    flat = {}
    for key, value in raw.items():
        if key not in SECTIONS:
            flat[str(key)] = value
        elif isinstance(value, dict | None):
            flat |= {f"{key}.{inner}": setting for inner, setting in (value or {}).items()}
        else:
            raise UserError(f"{origin}: {key} must hold keys and values.")
    for key, value in flat.items():
        if key not in KEYS:
            by_name = {
                known.rpartition(".")[2]: known for known in (*KEYS, *SECTIONS, "extends", "grid", "where", "if_paper")
            }
            hint = suggest(key.rpartition(".")[2], by_name)
            for name, known in by_name.items():
                hint = hint.replace(f"'{name}'", f"'{known}'")
            raise UserError(f"{origin}: unknown key '{key}'. {hint}")
        items = value if key in LIST_KEYS and isinstance(value, list | tuple) else [value]
        if any(isinstance(item, dict | list | set) for item in items):
            raise UserError(f"{origin}: {key} takes a single value, not a list or a section.")
    return flat


def _resolve(flat: Flat, origin: str) -> Config:
    raw: Raw = {}
    on_paper = {key.removeprefix(IF_PAPER): value for key, value in flat.items() if key.startswith(IF_PAPER)}
    flat = {key: value for key, value in flat.items() if not key.startswith(IF_PAPER)}
    follows_code = str(flat.get("follow")).strip().lower() == "code"
    for dotted, value in (flat if follows_code else flat | on_paper).items():
        section, _, key = dotted.rpartition(".")
        (raw.setdefault(section, {}) if section else raw)[key] = value
    try:
        return resolve(raw)
    except UserError as error:
        raise UserError(f"{origin}: {error}") from error


def _block(raw: object, origin: str) -> Flat:
    """Settings, with those under `if_paper` keyed `if_paper.section.key`."""
    if not isinstance(raw, dict):
        raise UserError(f"{origin} must hold keys and values.")
    own = flatten({key: value for key, value in raw.items() if key != "if_paper"}, origin)
    if not isinstance(on_paper := raw.get("if_paper", {}), dict):
        raise UserError(f"{origin}: if_paper must hold keys and values.")
    return own | {IF_PAPER + key: value for key, value in flatten(on_paper, f"{origin}: if_paper").items()}


def _merge(earlier: Flat, later: Flat) -> Flat:
    """A later setting holds on either side of `follow`."""
    return {key: value for key, value in earlier.items() if key.removeprefix(IF_PAPER) not in later} | later


def _cases(path: Path, cases: object) -> dict[str, Flat]:
    if not isinstance(cases, dict):
        raise UserError(f"{path}: `where` must hold patterns of cell names, each with its settings.")
    return {str(pattern): _block(block, f"{path}: where '{pattern}'") for pattern, block in cases.items()}


def _check_grid(source: ConfigFile, grid: object, patterns: Iterable[str]) -> None:
    cells = expand(grid, source.path)
    if not source.cell:
        raise UserError(f"{source.path} is a grid. Name one of its cells, as in {source.path}:{cells[0]}")
    if source.cell not in cells:
        raise UserError(f"{source.path} has no cell '{source.cell}'. {suggest(source.cell, cells)}")
    for pattern in patterns:
        if not matches(cells, pattern, source.path):
            raise UserError(f"{source.path}: where '{pattern}' fits no cell of the grid. Correct or remove it.")


def _read(source: ConfigFile, ancestors: int = 0, cell: str | None = None) -> tuple[Flat, set[str]]:
    """A file's settings with those that it inherits, and the keys that it must have an effect through.

    A grid's `cell` also picks from the `where` of the files that it extends.
    """
    raw, path, cell = parse_file(source.path), source.path, source.cell or cell
    parent, grid, cases = raw.pop("extends", None), raw.pop("grid", None), _cases(path, raw.pop("where", {}))
    if grid is not None:
        _check_grid(source, grid, cases)
    elif source.cell or (cases and not cell):
        raise UserError(f"{path} has no `grid`, so it has no cells for `where` to pick. Add one.")
    picked = (block for pattern, block in cases.items() if matches([cell or ""], pattern, path))
    own = reduce(_merge, picked, _block(raw, str(path)))
    stated = set() if cell else set(own)
    if parent is None:
        # The original's files all have a `gpu` section. They name its experiments, so they follow its code.
        return ({"follow": "code"} if "gpu" in raw else {}) | own, stated - ORIGINAL_IDLE
    if ancestors == MAX_ANCESTORS:
        raise UserError(f"{path}: `extends` goes round in a circle, or through more than {MAX_ANCESTORS} files.")
    return _merge(_read(find_config(str(parent), path.parent), ancestors + 1, cell)[0], own), stated


def _for_own_data(settings: Flat, changes: Flat) -> Flat:
    """A published set's config, given a file instead, keeps its kind of net and follows the paper."""
    published = DATASETS.get(str(settings.get("dataset")).upper())
    if not (published and is_path(str(changes.get("dataset")))) or str(settings.get("model")).upper() == "GPSE":
        return settings
    return settings | {"data.nets": published.family, "follow": "paper"}


def require_effect(config: Config, keys: Iterable[str]) -> None:
    for key, reason in sorted(config.idle().items()):
        if key in keys:
            raise UserError(f"{key} would have no effect: {reason}.")


def load_config(name: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a config file or a bundled config. `overrides` has dotted keys, such as `net_params.L`.

    A setting of the file itself or of `overrides` that would have no effect is an error. Those that are
    inherited, or that come from a grid, may lapse.
    """
    path = find_config(name)
    settings, stated = _read(path)
    settings = {"out_dir": f"out/{path.cell}"} | settings if path.cell else settings
    changes = flatten(overrides or {}, "Overrides")
    config = _resolve(
        _merge(_for_own_data(settings, changes), changes), f"{path} with its overrides" if changes else str(path)
    )
    require_effect(config, changes)
    settings = {"dataset": config.dataset} | settings
    for key, reason in sorted(config.idle().items()):
        if key in stated and (not changes or key in _resolve(settings, str(path)).idle()):
            raise UserError(f"{path}: {key} would have no effect: {reason}.")
    return config
