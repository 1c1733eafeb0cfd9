"""Gradient descent on  mean loss + ½ alpha Σ w²,  from one row at a time to the full batch.

A given learning rate is the textbook update on the raw columns. Without one, steps are taken as if
the columns were standardised, at a rate set by the curvature, and each epoch reports the mean of
its later iterates, which removes most of the noise of small batches.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from lineate.errors import DivergenceError
from lineate.losses import Loss, Squared
from lineate.solvers.newton import estimate_gap
from lineate.solvers.objective import loss_and_gradient, move_intercept, total_loss
from lineate.solvers.problem import Penalty, Problem
from lineate.solvers.step_size import Geometry, Spread
from lineate.solvers.survey import Survey, stored_densely, take_survey
from lineate.sources import Rows, Source

# The share of the first rate that an epoch uses, from its number (counted from 0) and their total.
SCHEDULES: dict[str, Callable[[int, int], float]] = {
    "constant": lambda epoch, epochs: 1.0,
    "adaptive": lambda epoch, epochs: 1.0,  # halved by `fit` whenever an epoch gains too little
    "invscaling": lambda epoch, epochs: (1 + epoch) ** -0.5,
    "inverse_time": lambda epoch, epochs: 1 / (1 + epoch),
    "cosine": lambda epoch, epochs: (1 + np.cos(np.pi * min(epoch / epochs, 0.99))) / 2,
}
_SEGMENTS = 16  # of an epoch: the iterates at the later ones' ends are averaged


@dataclass(frozen=True)
class Settings:
    learning_rate: float | None = None
    batch_size: int | None = 32
    epochs: int = 1000
    alpha: float = 0.0
    scales: np.ndarray | None = None  # of the columns, in the penalty
    momentum: float = 0.0
    schedule: str = "auto"
    shuffle: bool = True
    tolerance: float | None = 1e-4
    patience: int = 5
    intercept: bool = True


class Descent:
    """The state of a descent, which can be carried on with more rows."""

    def __init__(self, loss: Loss, columns: int, settings: Settings, seed: int) -> None:
        self.loss = loss
        self.coefficients = np.zeros((columns + 1, loss.outputs))
        self.losses: list[float] = []
        self.held_out_losses: list[float] = []
        self.rate = 0.0
        self.stopped_early = False
        self._iterate, self._velocity = self.coefficients.copy(), self.coefficients.copy()
        self.random = np.random.default_rng(seed)
        self._spread: Spread | None = None
        self._earlier: tuple[Spread | None, float] = None, 0.0  # before the present rows
        self._measured_exactly = False
        self._damping = 1.0
        self._weight = self._zero_loss = 0.0  # of all the rows seen, with every coefficient zero
        self._adopt(settings)

    def _adopt(self, settings: Settings) -> None:
        if settings.schedule == "auto":
            schedule = "adaptive" if settings.learning_rate is None else "constant"
            settings = replace(settings, schedule=schedule)
        self.settings, self.rate = settings, settings.learning_rate or self.rate
        self._penalty = Penalty(l2=settings.alpha, scales=settings.scales)
        self._l2 = self._penalty.by_column(len(self.coefficients) - 1)[1]
        self._geometry = Geometry.raw(len(self._l2))

    def fit(self, source: Source, held_out: Source | None = None) -> None:
        settings, idle = self.settings, 0
        source = self._prepare(source)
        best, best_coefficients = np.inf, self.coefficients
        for epoch in range(settings.epochs):
            if epoch:
                self._measure_exactly(source)
            watched = self._run_epoch(source, limit=10.0)
            if held_out is not None:
                watched = self._mean_loss(held_out, held_out.total_weight())
                self.held_out_losses.append(watched)
            least = (settings.tolerance or 0.0) * (watched + 1e-6 * self._zero_loss / self._weight)
            idle = 0 if best == np.inf or watched < best - least else idle + 1
            if idle and settings.schedule == "adaptive" and (settings.batch_size or watched > best):
                self._damping /= 2
            if watched < best:
                best, best_coefficients = watched, self.coefficients
            if idle >= settings.patience and (settings.tolerance is not None or held_out):
                self.stopped_early = held_out is not None
                break
        if settings.learning_rate is not None:
            self._refuse_divergence(source, limit=2.0 if settings.batch_size else 1.0 + 1e-9)
        if held_out is not None:
            self.coefficients = best_coefficients

    def continued(self, source: Source, settings: Settings) -> "Descent":
        """A copy after one more epoch on new rows, so that an error loses nothing."""
        following = copy.deepcopy(self, {id(self.losses): self.losses[:]})
        following._adopt(settings)
        following._run_epoch(following._prepare(source), limit=1e3)
        return following

    def is_near_optimum(self, source: Source) -> bool:
        """Whether the loss is within about 1% of its minimum. A slow crawl does not count."""
        if len(self.losses) < 2 or abs(self.losses[-2] - self.losses[-1]) > 0.01 * self.losses[0]:
            return False
        weight = self._current_weight
        problem = Problem(source, self.loss, self._penalty.times(weight), self.settings.intercept)
        gap = estimate_gap(problem, self.coefficients) / weight
        return bool(gap <= 0.01 * self.losses[-1] + 1e-6 * self._zero_loss / self._weight)

    def _prepare(self, source: Source) -> Source:
        """Take the measure of new rows, and return them as they are best stored."""
        settings, self._current_weight = self.settings, source.total_weight()
        self._weight += self._current_weight
        self._zero_loss += source.reduce(partial(_loss_at_zero, self.loss), summary_bytes=np.inf)
        if settings.learning_rate is None:
            survey = take_survey(source, settings.intercept)
            source = survey.with_dense(survey.mean**2 > survey.variance)
            if source is not survey.source:
                survey = take_survey(source, settings.intercept)
            self._earlier = self._spread, self.rate
            self._set_scales(survey)
        return source

    def _set_scales(self, survey: Survey) -> None:
        (spread, rate), self._measured_exactly = self._earlier, survey.exact
        weight, centred = self._current_weight, stored_densely(survey.probe.features)
        self._spread = Spread(weight, survey.mean, survey.variance, survey.reach) + spread
        self._geometry = self._spread.geometry(centred, self.settings.batch_size, self._l2)
        # Rows come in any order, so a later batch's rate only nudges the one in use.
        own, share = self._safe_rate(survey.probe), weight / self._weight
        self.rate = 1 / (share / own + (1 - share) / (rate or own))

    def _measure_exactly(self, source: Source) -> None:
        """A sample sets the scales for the first epoch, but it can miss a few extreme rows."""
        if self.settings.learning_rate is None and not self._measured_exactly:
            self._set_scales(take_survey(source, self.settings.intercept, exact=True))

    def _safe_rate(self, probe: Rows) -> float:
        settings = self.settings
        curvature = self._geometry.curvature(probe, settings.batch_size, settings.intercept)
        ridge = (self._l2 * self._geometry.gains).max(initial=0.0)
        damping = 1 - settings.momentum if settings.batch_size else 1.0
        return damping / (self.loss.largest_curvature * curvature + ridge + 1e-300)

    def _mean_loss(self, source: Source, weight: float) -> float:
        return total_loss(source, self.loss, self.coefficients) / weight

    def _run_epoch(self, source: Source, limit: float) -> float:
        settings, centre = self.settings, self._geometry.centre
        share = SCHEDULES[settings.schedule](len(self.losses), settings.epochs)
        rate, before = self.rate * self._damping * share, self.coefficients
        iterate = move_intercept(self._iterate, centre)
        with np.errstate(all="ignore"):
            run = self._run_batches if settings.batch_size else self._run_full_batch
            self.coefficients = move_intercept(run(source, iterate, rate), -centre)
            self._iterate = move_intercept(iterate, -centre)
            penalty = 0.5 * float(self._l2 @ np.square(self.coefficients[:-1]).sum(axis=1))
        self.losses.append(self._mean_loss(source, self._current_weight) + penalty)
        if settings.learning_rate is not None:
            self._refuse_divergence(source, limit)
        elif self._has_diverged(limit) and self._damping > 1e-12:
            self._measure_exactly(source)
            self.coefficients, self._iterate = before, before.copy()
            self._velocity[:] = 0.0
            self._damping /= 4
            self.losses.pop()
            return self._run_epoch(source, limit)
        return self.losses[-1]

    def _has_diverged(self, limit: float) -> bool:
        return not self.losses[-1] <= limit * self._zero_loss / self._weight

    def _refuse_divergence(self, source: Source, limit: float) -> None:
        if self._has_diverged(limit):
            survey = take_survey(source, self.settings.intercept, exact=True)  # may find a NaN
            safe = min(self._safe_rate(survey.probe), self.rate) / 2
            raise DivergenceError(
                f"Gradient descent diverged in epoch {len(self.losses)}: the loss went from "
                f"{self._zero_loss / self._weight:.4g} to {self.losses[-1]:.4g} at a learning rate "
                f"of {self.rate:g}. A rate of {safe:.1g} would work, and so would 'auto'."
            )

    def _run_full_batch(self, source: Source, iterate: np.ndarray, rate: float) -> np.ndarray:
        centre, gains = self._geometry.centre[:, None], self._geometry.gains[:, None]
        gradient = loss_and_gradient(source, self.loss, self._iterate)[1] / self._current_weight
        gradient[-1] *= self.settings.intercept
        gradient[:-1] += self._l2[:, None] * iterate[:-1] - centre * gradient[-1]
        gradient[:-1] *= gains
        self._velocity = self.settings.momentum * self._velocity - rate * gradient
        iterate += self._velocity
        return iterate

    def _run_batches(self, source: Source, iterate: np.ndarray, rate: float) -> np.ndarray:
        from lineate.solvers.mini_batches import MiniBatches

        settings, size = self.settings, self.settings.batch_size or 0
        total, count, done = np.zeros_like(iterate), 0, 0
        for rows in source.partitions():
            if rows.weights is not None:
                rows = replace(rows, weights=rows.weights * (source.n_rows / self._current_weight))
            batches = MiniBatches(rows, self.loss, self._geometry, self._l2, settings.intercept)
            order = self.random.permutation(len(rows)) if settings.shuffle else np.arange(len(rows))
            length = size * -(-source.n_rows // (size * _SEGMENTS))
            ends = [
                at for at in range(length, len(rows), length) if 2 * (done + at) > source.n_rows
            ]
            segments = [order[first:last] for first, last in pairwise([0, *ends, len(rows)])]
            for taken in batches.run(
                segments, size, rate, settings.momentum, iterate, self._velocity
            ):
                done += taken
                if 2 * done > source.n_rows:
                    total += iterate
                    count += 1
        return total / count if settings.learning_rate is None else iterate


def _loss_at_zero(loss: Loss, rows: Rows) -> float:
    if isinstance(loss, Squared):
        return loss.total(np.zeros_like(rows.targets), rows.targets, rows.weights)
    return rows.total_weight() * np.log(max(loss.outputs, 2))
