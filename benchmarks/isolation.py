"""Run a function in a process of its own, which an alarm can end in the middle of native code.

The process is forked, so it shares the parent's data at no cost. That is safe while the parent
keeps to NumPy, SciPy and pandas: OpenMP, Numba, Polars and CUDA must start in children only.
"""

import contextlib
import multiprocessing
import os
import signal
import traceback


def isolated(function, *arguments):
    """The function's result. Raises TimeoutError if it passed a `deadline`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(sender, function, arguments))
    child.start()
    sender.close()
    try:
        # The child's own children can hold the pipe open after its death, so watch both.
        while child.is_alive() and not receiver.poll(0.25):
            pass
        with contextlib.suppress(EOFError):
            if receiver.poll():
                return _unwrap(*receiver.recv())
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)
        child.join()
    if child.exitcode == -signal.SIGALRM:
        raise TimeoutError
    raise RuntimeError(f"The process ended with status {child.exitcode}")


def _unwrap(result, failure):
    if failure:
        raise RuntimeError(failure)
    return result


def _serve(sender, function, arguments):
    os.setpgid(0, 0)  # so that the commands and workers that it starts can be ended with it
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    try:
        sender.send((function(*arguments), None))
    except Exception:
        sender.send((None, traceback.format_exc()))


@contextlib.contextmanager
def deadline(seconds):
    """Within an isolated function, end the process if the block takes longer than this."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
