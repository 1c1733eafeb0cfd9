"""What the estimators that choose their own penalty share: splits, scorers and metadata."""

import copy
from collections.abc import Iterable
from functools import partial
from inspect import signature
from typing import Any, ClassVar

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
from lineate.runtime.arrays import is_foreign, off_device, take_rows, to_host
from lineate.runtime.classes import frozen
from lineate.solvers import Problem, Solution
from lineate.solvers.validation import CrossValidator, Split
from lineate.sources import Rows, Source


@frozen
class Plan:
    """A search's splits, and what a scorer needs of the caller's own data."""

    validator: CrossValidator
    training: Training
    X: Any
    y: Any
    tests: list[np.ndarray]  # each split's test rows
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


def _knowing_classes(scorer: Any, classes: np.ndarray) -> Any:
    """A fold may lack a class, so a metric that can be told of them all is told."""
    accepted = signature(scorer._score_func).parameters if hasattr(scorer, "_score_func") else {}
    if "labels" not in accepted:
        return scorer
    known = {"labels": classes}
    if len(classes) == 2 and "pos_label" in accepted:
        known["pos_label"] = classes[1]
    told = copy.copy(scorer)
    told._kwargs = known | scorer._kwargs
    return told


class Search(LinearModel):
    _penalises_mean_loss: ClassVar[bool] = False  # rather than the summed loss
    _scoring_methods: ClassVar[tuple[str, ...]] = ("fit",)  # those that call the scorer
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
            mapping = MethodMapping()
            for caller in self._scoring_methods:
                mapping.add(caller=caller, callee="score")
            router.add(scorer=get_scorer(self.scoring), method_mapping=mapping)
        return router

    def _route(
        self, sample_weight: Any, params: dict[str, Any], method: str = "fit"
    ) -> tuple[Any, dict[str, Any]]:
        """The keyword arguments of the splitter and of the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": off_device(sample_weight)}
        params = {name: off_device(value) for name, value in params.items()}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **weights, **params)
            scored = getattr(self, "scoring", None) is not None
            return routed.splitter.get("split", {}), routed.scorer.score if scored else weights
        if params:
            raise InputError(
                f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                f"supported if enable_metadata_routing=True. Got {sorted(params)}."
            )
        return {}, weights

    def _plan(
        self,
        training: Training,
        problem: Problem,
        X: Any,
        y: Any,
        sample_weight: Any,
        params: dict[str, Any],
    ) -> Plan:
        for_splitter, for_scorer = self._route(sample_weight, params)
        rows = training.source.n_rows
        splits: list[Split] = []
        tests, complementary = [], True
        tested = np.zeros(rows, np.int32)
        y = off_device(y)
        for train, test in self._split(training, X, y, for_splitter):
            counts = _count(np.asarray(train), rows), _count(np.asarray(test), rows)
            if not (counts[0].any() and counts[1].any()):
                raise InputError(f"Split {len(splits)} of cv has no rows to train or to test on.")
            complementary &= bool((counts[0] + counts[1] == 1).all())
            tested += counts[1]
            splits.append(split_of(*counts))
            tests.append(test)
        if not splits:
            raise InputError("cv gave no splits. A generator is spent after one fit: pass a list.")
        partition = complementary and bool((tested == 1).all())
        validator = CrossValidator(problem, splits, partition, self._penalises_mean_loss)
        return Plan(validator, training, X, y, tests, for_scorer)

    def _split(
        self, training: Training, X: Any, y: Any, for_splitter: dict[str, Any]
    ) -> Iterable[tuple[Any, Any]]:
        classifier = is_classifier(self)
        if is_dask(X) or classifier:
            y = all_targets(training.source).T
        X = np.empty((training.source.n_rows, 0)) if is_dask(X) or is_foreign(X) else X
        # By default there are five folds, or fewer if no class could be in all of them.
        default = min(max(np.bincount(y).max(), 2), 5) if classifier else 5
        splitter = check_cv(default if self.cv is None else self.cv, y, classifier=classifier)
        return splitter.split(X, y, **for_splitter)

    def _report_search(
        self, problem: Problem, solutions: list[Solution], plan: Plan | None
    ) -> None:
        self._report(problem, solutions)
        if self.converged_ and plan and not plan.validator.converged:
            self._not_converged(
                "some fits on the folds stopped short of their optimum, so the chosen penalty may "
                "not be the best. Increase max_iter if you set it"
            )

    def _score(self, plan: Plan, split: int, fits: Iterable[Solution]) -> list[float]:
        """The chosen scorer's verdict on each of `fits`."""
        X, y, test = plan.X, plan.y, plan.tests[split]
        if is_dask(X):
            raise InputError("With Dask input, leave scoring at its default.")
        scorer, candidate = check_scoring(self, self.scoring), copy.copy(self)
        if plan.training.classes is not None:
            scorer = _knowing_classes(scorer, plan.training.classes)
        rows, flat = plan.training.source.n_rows, is_vector(y) and not is_classifier(self)
        X = X.tocsr() if hasattr(X, "tocsr") else X
        X = to_host(take_rows(X, np.asarray(test))) if is_foreign(X) else _safe_indexing(X, test)
        held_out = X, _safe_indexing(y, test)
        extras = {
            name: _safe_indexing(value, test) if np.shape(value)[:1] == (rows,) else value
            for name, value in plan.score_parameters.items()
        }
        scores = []
        for solution in fits:
            candidate._keep(plan.training, solution.coefficients, flat)
            scores.append(scorer(candidate, *held_out, **extras))
        return scores
