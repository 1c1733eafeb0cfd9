"""What a benchmark is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Data:
    X: Any  # an array or a sparse matrix, on which answers are judged
    y: Any
    weights: Any = None
    convert: Callable | None = None  # makes what the entrants get instead of X: a frame, a file

    def given(self):
        return self.convert() if self.convert else self.X


class Fit(NamedTuple):
    weights: Any
    intercepts: Any
    alpha: float | None = None  # where cross-validation chose it


@dataclass(frozen=True)
class Entrant:
    """Only the function that `prepare(data)` returns is timed. It takes one of the tolerances."""

    name: str
    prepare: Callable
    read: Callable = lambda result: result  # turns what that function returns into the answer
    tolerances: Sequence = (None,)  # loosest first


@dataclass(frozen=True)
class Contest:
    lineate: Entrant
    peers: Sequence[Entrant]  # likely winners first, since the best so far limits the rest
    judge: Callable | None = None  # (data, lineate's answer) -> a function from answer to gap
    lineate_gap: float = 1e-9  # the gaps that count as converged
    peer_gap: float = 1e-6
    in_process: bool = True  # otherwise this process's memory says nothing


@dataclass(frozen=True)
class Case:
    name: str
    make_data: Callable  # of the scale, a share of the full number of rows
    contest: Contest
    must_reach: float | None = None
    goal: float | None = None
    title: str = ""
    favourites: int | None = None  # only so many peers run, unless every peer is asked for
    needs_gpu: bool = False
