"""Reading configs: JSON or YAML, with inheritance and overrides."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.train.config import KEYS, NEVER_READ, SECTIONS, Config, Raw, resolve

BUNDLED = Path(__file__).parent.parent / "configs"
SUFFIXES = (".json", ".yaml", ".yml")
MAX_BYTES = 100_000
MAX_ANCESTORS = 32
# The original's files hold these whether or not they act.
ORIGINAL_IDLE = NEVER_READ | {f"net_params.{key}" for key in ("alpha_loss", "lambda_loss", "pos_enc_dim", "residual")}

Flat = dict[str, Any]  # Settings by dotted key.


def bundled_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.rglob("*")) if path.suffix in SUFFIXES and path.stem[0] != "_"}


def find_config(name: str | Path, folder: Path = Path()) -> Path:
    """The file `name`, relative to `folder`, or else the bundled config of that name."""
    path, bundled = folder / Path(name).expanduser(), bundled_configs()
    if path.is_file():
        return path
    if str(name) in bundled:
        return bundled[str(name)]
    raise UserError(
        f"There is no config file {path}, and no bundled config of that name. {suggest(path.stem, bundled)}"
    )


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


def _parse(path: Path) -> Raw:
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
            by_name = {known.rpartition(".")[2]: known for known in (*KEYS, *SECTIONS, "extends")}
            hint = suggest(key.rpartition(".")[2], by_name)
            for name, known in by_name.items():
                hint = hint.replace(f"'{name}'", f"'{known}'")
            raise UserError(f"{origin}: unknown key '{key}'. {hint}")
        if isinstance(value, dict | list | set):
            raise UserError(f"{origin}: {key} takes a single value, not a list or a section.")
    return flat


def _resolve(flat: Flat, origin: str) -> Config:
    raw: Raw = {}
    for dotted, value in flat.items():
        section, _, key = dotted.rpartition(".")
        (raw.setdefault(section, {}) if section else raw)[key] = value
    try:
        return resolve(raw)
    except UserError as error:
        raise UserError(f"{origin}: {error}") from error


def _read(path: Path, ancestors: int = 0) -> tuple[Flat, set[str]]:
    """A file's settings with those that it inherits, and the keys that it must have an effect through."""
    raw = _parse(path)
    parent = raw.pop("extends", None)
    own = flatten(raw, str(path))
    if parent is None:
        # The original's files all have a `gpu` section. They name its experiments, so they follow its code.
        return ({"follow": "code"} if "gpu" in raw else {}) | own, set(own) - ORIGINAL_IDLE
    if ancestors == MAX_ANCESTORS:
        raise UserError(f"{path}: `extends` goes round in a circle, or through more than {MAX_ANCESTORS} files.")
    return _read(find_config(str(parent), path.parent), ancestors + 1)[0] | own, set(own)


def load_config(name: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a config file or a bundled config. `overrides` has dotted keys, such as `net_params.L`.

    A setting of the file itself or of `overrides` that would have no effect is an error. Inherited ones may lapse.
    """
    path = find_config(name)
    settings, stated = _read(path)
    changes = flatten(overrides or {}, "Overrides")
    config = _resolve(settings | changes, f"{path} with its overrides" if changes else str(path))
    for key, reason in sorted(config.idle().items()):
        if key in changes:
            raise UserError(f"{key} would have no effect: {reason}.")
        if key in stated and (not changes or key in _resolve(settings, str(path)).idle()):
            raise UserError(f"{path}: {key} would have no effect: {reason}.")
    return config
