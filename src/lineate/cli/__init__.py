"""The `lineate` command: a thin layer over `lineate.fit` and `Model`."""

import atexit
import gc
import os
import signal
import sys
from io import TextIOWrapper
from typing import cast

from lineate.cli.options import parse
from lineate.errors import InputError


def main() -> None:
    """Exit with 0 when done, 2 for bad input or usage, and 1 for anything else."""
    # Imports make many objects and no garbage, and BLAS's own threads would never be used.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.setswitchinterval(2e-4)  # so that a thread that imports cannot hold up those that parse
    for stream in (sys.stdout, sys.stderr):
        cast(TextIOWrapper, stream).reconfigure(errors="backslashreplace")
    # Ending by an exception lets temporary files be removed, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        command, arguments = parse(sys.argv[1:])
        from lineate.cli import commands  # only now, so that --help is instant

        getattr(commands, command)(**arguments)
        sys.exit(0)
    except InputError as error:
        _fail(str(error), 2)
    except MemoryError:
        _fail("There is not enough memory. Set a lower --memory, so that the table streams.", 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _fail(message: str, status: int) -> None:
    from lineate.report.formats import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
