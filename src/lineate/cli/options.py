"""The options that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

Text = str | None


def option(panel: str | None, metavar: str | None, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...", help="CSV, TSV, Parquet, xlsx or LIBSVM files; - is standard input."
    ),
]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A file from lineate fit --out.")]
Json = Annotated[bool, option(None, None, "Print JSON instead of text.", "--json")]
Report = Annotated[Text, option(None, "FILE", "Write a self-contained HTML report.")]
Weights = Annotated[Text, option("Columns", "COLUMN", "How many times each row counts.")]
Kind = Annotated[Text, option("Model", "KIND", "auto, linear, logistic or softmax.")]
Positive = Annotated[Text, option("Model", "LABEL", "The class to model. Default: the later one.")]

_READING = {
    "encoding": Annotated[
        Text, option("Reading", "NAME", "Such as gbk or cp1252. Default: UTF-8.")
    ],
    "separator": Annotated[Text, option("Reading", "C", "A character, tab or space.")],
    "decimal": Annotated[Text, option("Reading", ".|,", "The decimal mark.")],
    "date_order": Annotated[Text, option("Reading", "dmy|mdy", "Settles dates like 01/02/2024.")],
    "na": Annotated[list[str] | None, option("Reading", "TEXT", "Also means missing. Repeatable.")],
    "no_header": Annotated[
        bool | None,
        option(
            "Reading", None, "The first row is data: columns are 1, 2, ...", "--no-header/--header"
        ),
    ],
    "sheet": Annotated[Text, option("Reading", "NAME", "A sheet's name or number.")],
    "format": Annotated[Text, option("Reading", "NAME", "csv, tsv, parquet, xlsx or libsvm.")],
    "memory": Annotated[Text, option("Resources", "SIZE", "Such as 2GB. Larger tables stream.")],
    "scheduler": Annotated[Text, option("Resources", "ADDRESS", "A Dask scheduler, or local.")],
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `**reading` by the options of every command that reads."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
    ]
    vars(command)["__signature__"] = signature.replace(parameters=own + shared)
    command.__annotations__ |= _READING
    return command


def number_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text
