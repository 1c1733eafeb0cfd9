"""How well a predictor does on rows whose targets are known."""

from functools import partial

import numpy as np

from lineate.metrics.evaluation import Curves, Evaluation
from lineate.metrics.tally import ClassTally, RegressionTally
from lineate.model.cases import Cases
from lineate.model.outcome import Outcome
from lineate.model.predictor import Predictor
from lineate.runtime.threads import ordered_map
from lineate.sources.store import merge_all

Tally = RegressionTally | ClassTally

_CELLS_AT_A_TIME = 1 << 19


def tally(predictor: Predictor, cases: Cases) -> Tally | None:
    parts = -(-len(cases) * len(predictor.intercepts) // _CELLS_AT_A_TIME)
    if not parts:
        return None
    groups = np.array_split(np.arange(len(cases)), min(parts, len(cases)))
    return merge_all(ordered_map(partial(_tally_rows, predictor, cases), groups))


def _tally_rows(predictor: Predictor, cases: Cases, rows: np.ndarray) -> Tally:
    cases, baseline = cases.take(rows), np.array(predictor.baseline)
    raw, classes = predictor.raw(cases), len(predictor.outcome.classes)
    if not classes:
        start = cases.start + int(rows[0])
        return RegressionTally.of(
            cases.targets, raw[0], cases.weights, baseline=baseline[0], start=start
        )
    predicted, probabilities = predictor.classify(raw)
    return ClassTally.of(
        cases.targets, predicted, probabilities, cases.weights, n_classes=classes, baseline=baseline
    )


def verdict(total: Tally | None, outcome: Outcome, method: str) -> tuple[Evaluation, Curves]:
    assert total is not None, "a table without usable rows is refused before it is judged"
    if isinstance(total, RegressionTally):
        return total.evaluation(method), total.curves()
    labels = outcome.classes, outcome.positive
    return total.evaluation(method, *labels), total.curves(*labels)
