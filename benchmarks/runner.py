"""The command line that the table and the sweep share."""

import argparse

import sklearn.linear_model  # noqa: F401  (imported once here, instead of in every child)

from benchmarks import table
from benchmarks.measuring import measure


def main(cases, description, time_limit):
    parser = _parser(description, time_limit)
    options = parser.parse_args()
    for word in options.cases:
        if not _matching(cases, word):
            parser.error(f"no case has {word!r} in its name; see --list")
    names = {case.name for word in options.cases or [""] for case in _matching(cases, word)}
    chosen = [case for case in cases if case.name in names]
    if options.list:
        print("\n".join(f"{case.name:24}{case.title}".rstrip() for case in chosen))
        parser.exit()
    return _run(chosen, options)


def _matching(cases, word):
    exact = [case for case in cases if case.name == word]
    return exact or [case for case in cases if word in case.name]


def _run(cases, options):
    print(table.heading(options.scale), flush=True)
    outcomes = []
    for case in cases:
        outcomes.append(measure(case, options))
        print(table.row(outcomes[-1]), flush=True)
    print(table.footnotes(cases, options.every_peer))
    if options.chart:
        from benchmarks.chart import save_chart

        save_chart(outcomes, options.chart)
    return outcomes


def _parser(description, time_limit):
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("cases", nargs="*", help="names or parts of names; every case by default")
    add("--list", action="store_true", help="name the cases without running them")
    add("--only-lineate", action="store_true", help="skip the peers")
    add("--every-peer", action="store_true", help="run the unlikely peers of slow cases too")
    add("--scale", type=float, default=1, help="the share of the rows; 0.01 makes a smoke run")
    add("--time-limit", type=float, default=time_limit, help="seconds for one run of a peer")
    add("--chart", metavar="FILE.svg", help="also draw the ratios")
    add("--verbose", action="store_true", help="print every peer's result to standard error")
    return parser
