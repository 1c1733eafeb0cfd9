"""Time lineate beside the fastest converged peer, and print a Markdown table."""

from benchmarks import runner
from benchmarks.cases import CASES

if __name__ == "__main__":
    runner.main(CASES, __doc__, time_limit=120)
