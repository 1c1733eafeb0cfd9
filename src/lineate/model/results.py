"""What a table fit found, as plain data. Undefined figures are None."""

from typing import Literal

from msgspec import Struct, field

from lineate.inference.likelihood import Statistics
from lineate.metrics.evaluation import Evaluation, Notice

ModelKind = Literal["linear", "logistic", "softmax"]
PenaltyKind = Literal["none", "ridge", "lasso", "elasticnet"]


class Coefficient(Struct, kw_only=True):
    """One term, in its column's own units. The intercept has no column."""

    column: str | None
    level: str | None = None
    label: str | None = field(default=None, name="class")
    estimate: float
    std_error: float | None = None
    statistic: float | None = None  # t for a linear model, otherwise z
    p_value: float | None = None
    lower: float | None = None  # the 95% confidence interval
    upper: float | None = None
    odds_ratio: float | None = None
    vif: float | None = None
    standardised: float | None = None  # with a penalty: the estimate on the scale that it acts on


class RowCounts(Struct):
    read: int
    used: int
    dropped: dict[str, int]  # rows missing each column; a row may count under several


class PenaltyPath(Struct):
    """The cross-validated loss of each alpha that was tried, and the size of its solution."""

    alphas: list[float]
    losses: list[float]  # mean squared error or log loss
    coefficients: list[list[float]]  # [term][alpha], standardised, for the largest few terms
    names: list[str]  # of those terms


class Penalty(Struct):
    kind: PenaltyKind = "none"
    alpha: float | None = None
    l1_ratio: float | None = None
    path: PenaltyPath | None = None  # present when cross-validation chose alpha


class Results(Struct, kw_only=True):
    model: ModelKind
    target: str
    classes: list[str] | None = None
    positive: str | None = None  # logistic: the class whose probability is modelled
    reference_class: str | None = None  # unpenalised softmax: the class the others are relative to
    threshold: float | None = None
    converged: bool
    solver: Literal["exact", "gd", "sgd"] = "exact"
    penalty: Penalty = field(default_factory=Penalty)
    rows: RowCounts
    left_out: dict[str, str] = {}  # column: why it is not in the model
    reference_levels: dict[str, str] = {}  # column: the level that its other levels are relative to
    coefficients: list[Coefficient]
    statistics: Statistics | None = None
    evaluation: Evaluation | None = None
    loss_curve: list[float] | None = None  # gradient descent: the mean loss after each epoch
    warnings: list[Notice] = []
