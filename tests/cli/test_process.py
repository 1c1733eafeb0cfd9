"""What only a process of its own can show."""

import json
import os
import select
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "lineate"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and signals")


def test_small_tables_load_no_heavy_library():
    lines = [
        "fit penguins.csv --target sex --threshold f1",
        "fit penguins.csv --target species",
        "fit penguins.csv --target body_mass_g --errors hc3 --missing impute --out model.json",
        "predict model.json penguins.csv --interval 0.9",
        "evaluate model.json penguins.csv",
        "score penguins.csv --actual bill_depth_mm --predicted bill_length_mm",
        "show model.json",
    ]
    script = (
        "import sys\nfrom lineate.cli import commands, options\n"
        f"for name, given in map(options.parse, map(str.split, {lines})):\n"
        "    getattr(commands, name)(**given)\n"
        "print(*sys.modules)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    loaded = set(ended.stdout.splitlines()[-1].decode().split())
    assert "polars" in loaded
    assert not loaded & {"numba", "sklearn", "matplotlib", "pandas", "dask", "scipy.stats"}


@posix
def test_an_ascii_locale_loses_nothing(folder):
    (folder / "t.csv").write_text("密度,好瓜\n1,否\n2,是\n3,否\n4,是\n", encoding="utf-8")

    def output(line, **settings):
        settings = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"} | settings
        return subprocess.check_output([*COMMAND, *line.split()], env=settings)

    assert b"R\\xb2" in output("fit penguins.csv --target body_mass_g --cv 0")
    output("fit t.csv --target 好瓜 --positive 否 --out m.json", PYTHONUTF8="")
    assert json.loads(output("show m.json --json --report r.html"))["positive"] == "否"
    assert "好瓜" in (folder / "r.html").read_text(encoding="utf-8")
    assert output("predict m.json t.csv").decode().startswith("prediction,probability_否")


def test_standard_input_is_a_table_and_a_pipe_gets_no_progress(penguins):
    line = ["fit", "-", "--target", "body_mass_g", "--json", "--missing", "impute"]
    ended = subprocess.run([*COMMAND, *line], input=penguins.read_bytes(), capture_output=True)
    assert json.loads(ended.stdout)["rows"]["used"] == 342
    assert [line[:8] for line in ended.stderr.splitlines()] == [b"Warning:"]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_terminal_shows_progress_and_a_signal_ends_it_cleanly(folder, name):
    (scratch := folder / "scratch").mkdir()
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "fit", "-", "--target", "y", "--out", "model.json"],
        stdin=subprocess.PIPE,  # stays open, so the command waits for the signal
        stderr=terminal,
        env=os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        shown = b""
        while b"Reading" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        process.send_signal(signal.Signals[name])
        assert process.wait(30) == 128 + signal.Signals[name]
    shown += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"Reading" in shown and b"Traceback" not in shown
    assert shown.count(b"\x1b[?25l") == shown.count(b"\x1b[?25h") == 1  # the cursor is back
    assert not list(scratch.iterdir()) and not (folder / "model.json").exists()
