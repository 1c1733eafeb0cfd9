"""Contests between the command and the scripts that it replaces, each from a cold start."""

import compileall
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import lineate
from benchmarks.contest import Contest, Data, Entrant, Fit
from benchmarks.datasets import FLIGHT_CATEGORIES
from benchmarks.fits import TOLERANCES
from benchmarks.judges import by_objective, log_loss

_LINEATE = Path(sys.executable).with_name("lineate")
_SCRIPTS = Path(__file__).with_name("scripts")


def _output(command, folder):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def _lineate(line, read=len, before=None):
    """`DATA` in a command line stands for the case's file. `before` is run first, untimed."""

    def prepare(data):
        path, folder = data.given(), tempfile.mkdtemp()
        # pip did this for the peers, but does not for an editable installation.
        compileall.compile_dir(Path(lineate.__file__).parent, quiet=1)

        def run(line):
            words = [path if word == "DATA" else word for word in line.split()]
            return _output([_LINEATE, *words], folder)

        if before:
            run(before)
        return lambda _: run(line)

    return Entrant("lineate", prepare, read)


def _script(name, file, read=len, tolerances=(None,)):
    def prepare(data):
        command = [sys.executable, _SCRIPTS / file, data.given()]
        return lambda tolerance: _output([*command, tolerance] if tolerance else command, _SCRIPTS)

    return Entrant(name, prepare, read, tolerances)


def command(line, script=None, *, peer="pandas and scikit-learn", before=None):
    peers = [_script(peer, script)] if script else []
    return Contest(_lineate(line, before=before), peers, in_process=False)


def flights():
    def read(output):
        return {
            term["column"] if term["level"] is None else "{column}_{level}".format(**term): (
                term["estimate"]
            )
            for term in json.loads(output)["coefficients"]
        }

    own = _lineate("fit DATA --target late --categorical month --cv 0 --json", read)
    peer = _script("Polars and glum", "polars_glum.py", read, TOLERANCES[1:])
    return Contest(own, [peer], _by_printed_estimates, in_process=False)


def _by_printed_estimates(data, own):
    design = pd.get_dummies(data.X, columns=FLIGHT_CATEGORIES)

    def as_fit(estimates):
        return Fit(np.array([estimates.get(name, 0) for name in design]), estimates[None])

    gap = by_objective(log_loss)(Data(design.to_numpy(float), data.y), as_fit(own))
    return lambda estimates: gap(as_fit(estimates))
