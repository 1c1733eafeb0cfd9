import json
import signal
import sys
from dataclasses import dataclass

import pytest

from lineate.cli import main


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, penguins):
    """The working folder, with a copy of the penguins."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "penguins.csv").write_bytes(penguins.read_bytes())
    return tmp_path


@pytest.fixture
def run(monkeypatch, capsys):
    """The command in this process, so that any exception that escapes fails the test."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["lineate", *line.split(), *more])
        with pytest.raises(SystemExit) as ending:
            main()
        return Ended(ending.value.code, *capsys.readouterr())

    return run
