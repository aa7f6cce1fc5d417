"""A run of several nets: one for each fold, or for each seed of an ensemble."""

from collections.abc import Iterable
from statistics import mean, median, pstdev
from typing import Any

import numpy as np

from gnn_lspe.data.graphs import SPLITS, Array
from gnn_lspe.train.config import Config
from gnn_lspe.train.metrics import as_predictions, score_predictions

Result = dict[str, Any]
Scored = dict[str, tuple[Array, Array]]  # A net's labels and scores, by split.
SHARED_KEYS = ("format_version", "model", "dataset", "follow", "metric", "parameters")


def members(config: Config) -> list[dict[str, Config]]:
    """For each fold, the config of each seed by the name of its folder. Empty for a run of one net."""
    params, all_folds = config.params, bool(config.info.folds) and config.params.fold is None
    if not (all_folds or params.seed_list):
        return []

    def member(fold: int | None, seed: int) -> tuple[str, Config]:
        name = "_".join([f"fold_{fold}"] * all_folds + [f"seed_{seed}"] * bool(params.seed_list))
        changes = {"fold": fold, "seed": seed + (fold or 0) * params.seed_per_fold * all_folds, "seeds": None}
        return name, config.model_copy(update={"params": params.model_copy(update=changes)})

    folds: Iterable[int | None] = range(config.info.folds) if all_folds else [params.fold]
    return [dict(member(fold, seed) for seed in params.seed_list or [params.seed]) for fold in folds]


def ensemble_scores(config: Config, scored: list[Scored]) -> dict[str, float | None]:
    """The score of the nets' mean prediction, on each split that they were scored on."""
    metric = config.info.metric

    def pooled(split: str) -> float | None:
        predictions = np.mean([as_predictions(metric, one[split][1]) for one in scored], axis=0)
        return score_predictions(metric, scored[0][split][0], predictions).value

    return {split: pooled(split) for split in SPLITS}


def summary(config: Config, results: dict[str, Result], by_fold: list[dict[str, float | None]]) -> Result:
    def column(key: str) -> list[Any]:
        return [result[key] for result in results.values()]

    known = {split: [value for fold in by_fold if (value := fold[split]) is not None] for split in SPLITS}
    result = {key: column(key)[0] for key in SHARED_KEYS} | config.effective_encoding() | {"seed": config.params.seed}
    result |= {split: mean(values) if values else None for split, values in known.items()}
    result |= {key: mean(column(key)) for key in ("best_epoch", "epochs")}
    result |= {"train_seconds_per_epoch": median(column("train_seconds_per_epoch")), "seconds": sum(column("seconds"))}
    if len(by_fold) > 1:
        result["folds"] = {split: [fold[split] for fold in by_fold] for split in SPLITS}
        result["std"] = {split: pstdev(values) if values else None for split, values in known.items()}
    if config.params.seed_list:
        result["members"] = {name: {split: one[split] for split in SPLITS} for name, one in results.items()}
    return result | ({"rows_left_out": column("rows_left_out")[0]} if config.own_data else {})
