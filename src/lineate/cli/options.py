"""What can be typed. argparse reads it, since importing a framework slows every small fit."""

from argparse import ArgumentParser, BooleanOptionalAction
from contextlib import suppress
from typing import Any

from lineate import __version__


def number_or_word(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


def _option(metavar: str | None, help: str, **settings: Any) -> dict[str, Any]:
    return (
        {"help": help} | ({"metavar": metavar} if metavar else {"action": "store_true"}) | settings
    )


# ruff: noqa: E501
# fmt: off
_OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "main": {
        "saved": _option("MODEL", "a file from lineate fit --out"),
        "data": _option("DATA", "CSV, TSV, Parquet, xlsx or LIBSVM; - is standard input", nargs="+"),
        "--target": _option("COLUMN", "the column to predict", required=True),
        "--actual": _option("COLUMN", "the true values", required=True),
        "--predicted": _option("COLUMN", "amounts, labels, or one class's probability", required=True),
        "--out": _option("FILE", "where to save the result"),
        "--report": _option("FILE", "write a self-contained HTML report"),
        "--json": _option(None, "print JSON instead of text", dest="as_json"),
        "--keep": _option("A,B", "copy these columns into the output", default=""),
        "--interval": _option("LEVEL", "add prediction intervals, such as 0.95", type=float),
    },
    "columns": {
        "--features": _option("A,B", "use only these (default: all the others)"),
        "--ignore": _option("A,B", "leave these out"),
        "--categorical": _option("A,B", "treat these numbers as labels"),
        "--weights": _option("COLUMN", "how many times each row counts"),
        "--missing": _option("HOW", "drop (default) or impute"),
    },
    "model": {
        "--model": _option("KIND", "auto (default), linear, logistic or softmax"),
        "--no-intercept": _option(None, "fit no intercept"),
        "--positive": _option("LABEL", "the class to model (default: the later one)"),
        "--threshold": _option("P", "for that class; fit also takes f1 (default: 0.5)", type=number_or_word),
        "--penalty": _option("KIND", "auto (default), none, ridge, lasso or elasticnet"),
        "--alpha": _option("X", "its strength (default: cross-validated)", type=float),
        "--l1-ratio": _option("X", "the L1 share of elasticnet (default: 0.5)", type=float),
    },
    "gradient descent": {
        "--solver": _option("NAME", "auto (the exact solver, default), gd or sgd"),
        "--learning-rate": _option("X", "on the raw columns (default: auto)", type=number_or_word),
        "--batch-size": _option("N", "for sgd (default: 32)", type=int),
        "--epochs": _option("N", "default: until the loss is level", type=int),
    },
    "validation": {
        "--cv": _option("K", "folds; 0 skips cross-validation (default: 5)", type=int),
        "--test": _option("FILE", "take the metrics from this table instead"),
        "--seed": _option("N", "for folds and shuffling (default: 0)", type=int),
        "--errors": _option("KIND", "standard errors: classical (default), hc1 or hc3"),
        "--cluster": _option("COLUMN", "cluster the standard errors by this"),
    },
    "reading": {
        "--encoding": _option("NAME", "such as gbk or cp1252 (default: UTF-8)"),
        "--separator": _option("C", "a character, tab or space"),
        "--decimal": _option("MARK", "the decimal mark: . or ,"),
        "--date-order": _option("ORDER", "dmy or mdy, for dates like 01/02/2024"),
        "--na": _option("TEXT", "also means missing; may be repeated", action="append"),
        "--header": _option(None, "without one, columns are 1, 2, ...", action=BooleanOptionalAction),
        "--sheet": _option("NAME", "a sheet's name or number"),
        "--format": _option("NAME", "csv, tsv, parquet, xlsx or libsvm"),
    },
    "resources": {
        "--memory": _option("SIZE", "such as 2GB; larger tables are streamed"),
        "--scheduler": _option("ADDRESS", "a Dask scheduler, or local"),
        "--device": _option("NAME", "cuda, to fit on a GPU"),
    },
}

_READS = ["data", *_OPTIONS["reading"], "--memory", "--scheduler"]
_FITS = [name for group in ("columns", "model", "gradient descent", "validation") for name in _OPTIONS[group]]
_COMMANDS = {
    "fit": ("Fit a model, and print its coefficients and held-out metrics.",
            [*_READS, *_FITS, "--target", "--out", "--report", "--json", "--device"]),
    "predict": ("Write one prediction for each row, as CSV, TSV or Parquet.",
                [*_READS, "saved", "--out", "--keep", "--interval"]),
    "evaluate": ("Measure a saved model on a table that has the target.",
                 [*_READS, "saved", "--report", "--json", "--weights"]),
    "score": ("Measure any model's predictions.",
              [*_READS, "--actual", "--predicted", "--json", "--weights", "--model", "--positive", "--threshold"]),
    "show": ("Print what a saved model is.", ["saved", "--report", "--json"]),
}
# fmt: on


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The command, and its arguments by the names that `lineate.fit` gives them."""
    about = "Linear, logistic and softmax regression, from a table to a model and a report."
    parser = ArgumentParser("lineate", description=about)
    parser.add_argument("--version", action="version", version=f"lineate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command, (summary, _) in _COMMANDS.items():
        commands.add_parser(command, help=summary)
    parser.parse_args(words[:1] if words else ["--help"])
    arguments = vars(_parser_for(words[0]).parse_intermixed_args(words[1:]))
    if (header := arguments.pop("header", None)) is not None:
        arguments["no_header"] = not header
    return words[0], arguments


def _parser_for(command: str) -> ArgumentParser:
    summary, names = _COMMANDS[command]
    main = {name: settings for name, settings in _OPTIONS["main"].items() if name in names}
    needed = [
        f"{name} {settings['metavar']}" if name[0] == "-" else settings["metavar"]
        for name, settings in main.items()
        if name[0] != "-" or settings.get("required")
    ]
    usage = f"lineate {command} {' '.join(needed).replace('DATA', 'DATA...')} [options]"
    parser = ArgumentParser(f"lineate {command}", usage, summary, allow_abbrev=False)
    for title, options in _OPTIONS.items():
        group = parser if title == "main" else parser.add_argument_group(title)
        for name, settings in options.items():
            if name in names:
                group.add_argument(name, **settings)
    return parser
