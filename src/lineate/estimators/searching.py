"""What the estimators that choose their own penalty share: splits, scorers and metadata."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from lineate.errors import InputError
from lineate.estimators.base import LinearModel
from lineate.estimators.inputs import is_dask, is_vector
from lineate.estimators.training import Training
from lineate.solvers import Solution
from lineate.solvers.validation import Split
from lineate.sources import Rows, Source


@dataclass(frozen=True)
class Plan:
    splits: list[Split]
    tests: list[np.ndarray]  # each split's test rows
    partition: bool  # whether each split trains on exactly the others' test rows
    score_parameters: dict[str, Any]


def split_of(train: np.ndarray, test: np.ndarray) -> Split:
    """From how often each row is in each set."""
    return Split(partial(_counts_for, train), partial(_counts_for, test))


def _counts_for(counts: np.ndarray, rows: Rows) -> np.ndarray:
    return counts[rows.start : rows.start + len(rows)]


def _count(positions: np.ndarray, rows: int) -> np.ndarray:
    members = np.zeros(rows, np.uint8)
    members[positions] = 1
    repeated = positions.dtype != bool and np.count_nonzero(members) < len(positions)
    return np.bincount(positions, minlength=rows) if repeated else members


def all_targets(source: Source) -> np.ndarray:
    return np.concatenate(source.reduce(_targets, summary_bytes=np.inf), axis=-1)


def _targets(rows: Rows) -> list[np.ndarray]:
    return [rows.targets]


class Search(LinearModel):
    cv: Any
    scoring: Any

    def get_metadata_routing(self) -> MetadataRouter:
        """`groups` goes to the splitter, and `sample_weight` to the fit and the scorer."""
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(
            splitter=check_cv(self.cv),
            method_mapping=MethodMapping().add(caller="fit", callee="split"),
        )
        if getattr(self, "scoring", None) is not None:
            mapping = MethodMapping().add(caller="fit", callee="score")
            router.add(scorer=get_scorer(self.scoring), method_mapping=mapping)
        return router

    def _route(self, sample_weight: Any, params: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The keyword arguments of the splitter and of the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **weights, **params)
            return routed.splitter.split, routed.scorer.score if "scorer" in routed else weights
        if params:
            raise InputError(
                f"Passing extra keyword arguments to {type(self).__name__}.fit is only supported "
                f"if enable_metadata_routing=True. Got {sorted(params)}."
            )
        return {}, weights

    def _plan(
        self, training: Training, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]
    ) -> Plan:
        for_splitter, for_scorer = self._route(sample_weight, params)
        rows = training.source.n_rows
        if is_dask(X) or is_classifier(self):
            X, y = np.empty((rows, 0)) if is_dask(X) else X, all_targets(training.source).T
        # By default there are five folds, or fewer if no class could be in all of them.
        default = min(max(np.bincount(y).max(), 2), 5) if is_classifier(self) else 5
        splitter = check_cv(
            default if self.cv is None else self.cv, y, classifier=is_classifier(self)
        )
        splits, tests, complementary = [], [], True
        tested = np.zeros(rows, np.int32)
        for train, test in splitter.split(X, y, **for_splitter):
            counts = _count(np.asarray(train), rows), _count(np.asarray(test), rows)
            complementary &= bool((counts[0] + counts[1] == 1).all())
            tested += counts[1]
            splits.append(split_of(*counts))
            tests.append(test)
        return Plan(splits, tests, complementary and bool((tested == 1).all()), for_scorer)

    def _score(
        self,
        training: Training,
        fits: Iterable[Solution],
        X: Any,
        y: Any,
        test: np.ndarray,
        plan: Plan,
    ) -> list[float]:
        """The chosen scorer's verdict on each of `fits`, for one split."""
        if is_dask(X):
            raise InputError("With Dask input, leave scoring at its default.")
        scorer, candidate = check_scoring(self, self.scoring), copy.copy(self)
        rows = training.source.n_rows
        X = X.tocsr() if hasattr(X, "tocsr") else X
        held_out = _safe_indexing(X, test), _safe_indexing(y, test)
        extras = {
            name: _safe_indexing(value, test) if np.shape(value)[:1] == (rows,) else value
            for name, value in plan.score_parameters.items()
        }
        scores = []
        for solution in fits:
            candidate._keep(
                training, solution.coefficients, flat=is_vector(y) and not is_classifier(self)
            )
            scores.append(scorer(candidate, *held_out, **extras))
        return scores
