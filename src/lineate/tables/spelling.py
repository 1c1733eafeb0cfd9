"""Numbers, dates and labels as people write them.

`1,234` and `01/02/2024` can each be read in two ways, so text is always read in both. The choice
is made later, from the whole table.
"""

import unicodedata

import numpy as np
import polars as pl

from lineate.runtime.classes import frozen

MISSING_TEXTS = ("", "?", "NaN", "nan", "NAN", "N/A", "n/a", "#N/A")
NA = "NA"  # missing or a level, depending on the rest of the table
BOOLEANS = ("false", "true")
MICROSECONDS_A_DAY = 86_400_000_000

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|元|円"
_UNIT = rf"{_CURRENCY}|%|°[CF]?|(?:[mk]?g|lbs?|oz|[mck]?m|ft|m[lL])\b"
_NUMBER = rf"^[-+( ]*(?:{_CURRENCY})?[-+( ]*[0-9.,][-+0-9.,' eE]*(?:{_UNIT})?[-) ]*$"
_TO_ASCII = dict(
    zip("０１２３４５６７８９．，＋－％−–’\xa0\u202f\u2009", "0123456789.,+-%--'   ", strict=True)
)

_DATE = (
    r"^(?<day>\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
    r"|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[-, ]+\d\d(?:\d\d)?|[A-Za-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?:[T, ]+(?<hour>[012]?\d):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?<half>[AaPp][Mm])? ?(?:Z|UTC|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?$"
)


@frozen
class Readings:
    """Texts as numbers under each of two spellings, with NaN where a text does not fit."""

    by_spelling: dict[str, np.ndarray]
    units: pl.Series | None = None

    def choose(self, spelling: str | None) -> np.ndarray:
        """Read as `spelling` (by default the first) says, wherever the text allows it."""
        first, second = self.by_spelling.values()
        preferred = self.by_spelling.get(spelling or "", first)
        return np.where(np.isnan(preferred), np.fmax(first, second), preferred)


def read_numbers(texts: pl.Series) -> Readings:
    """Read with a decimal point and with a decimal comma. A percentage becomes a fraction."""
    if not texts.str.contains(r"\d|^[-+]?(?i:inf)").any():
        return Readings(dict.fromkeys(".,", np.full(len(texts), np.nan)))
    if texts.str.contains("^[0-9]+$").all():  # codes, which are not worth the patterns below
        numbers = texts.cast(pl.Float64).to_numpy()
        return Readings(dict.fromkeys(".,", numbers), pl.repeat("", len(texts), eager=True))
    text = pl.col("text")
    digits = (
        text.str.replace(_UNIT, "")
        .str.strip_chars()
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
        .str.replace(r"^([-+]?) *(.*?) *$", "${1}${2}")
    )
    frame = (
        pl.LazyFrame({"text": texts.str.replace_many(_TO_ASCII)})
        .select(pl.when(text.str.contains(rf"{_NUMBER}|^[-+]?(?i:inf|infinity)$")).then(text))
        .select(digits, unit=text.str.extract(_UNIT, 0))
        .select("unit", point=_with_mark(text, ".", ","), comma=_with_mark(text, ",", "."))
        .collect()
    )
    units = frame["unit"].fill_null("")
    scale = np.where((units == "%").to_numpy(), 100, 1)
    point, comma = frame["point"].to_numpy(), frame["comma"].to_numpy()
    return Readings({".": point / scale, ",": comma / scale}, units)


def _with_mark(digits: pl.Expr, decimal: str, thousands: str) -> pl.Expr:
    gap = f"[{thousands} ']"
    grouped = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:{gap}\d\d)+{gap}\d{{3}}"
    fits = digits.str.contains(rf"^[-+]?(?:\d*|{grouped})(?:[{decimal}]\d*)?(?:[eEiI][-+\w]+)?$")
    plain = digits.str.replace_many([thousands, " ", "'", decimal], ["", "", "", "."])
    return pl.when(fits).then(plain.cast(pl.Float64, strict=False))


def is_currency(unit: str) -> bool:
    return bool(pl.Series([unit]).str.contains(_CURRENCY).item())


def read_dates(texts: pl.Series) -> Readings:
    """Read as days since 1970, with the day first and with the month first."""
    if not texts.str.contains(r"\d[-/.年 ]\w+[-/.月, ]+\d|\d, ?\d{4}|\d \d{4}").any():
        return Readings(dict.fromkeys(("dmy", "mdy"), np.full(len(texts), np.nan)))
    day = pl.col("day")
    spaced = day.str.replace_all(r"[-/., 年月日]+", " ").str.strip_chars()
    certain = (
        pl.when(day.str.contains(r"^\d{4}"))
        .then(spaced.str.to_date("%Y %m %d", strict=False))
        .when(day.str.contains("[A-Za-z]"))
        .then(pl.coalesce(_with_year(spaced, "%d %B"), _with_year(spaced, "%B %d")))
        .when(day.str.contains(".", literal=True))  # nobody writes the month first with stops
        .then(_with_year(spaced, "%d %m"))
    )
    frame = texts.str.extract_groups(_DATE).struct.unnest().lazy()
    moments = frame.select(
        (certain.otherwise(_with_year(spaced, order)).dt.epoch("us") + _time_of_day()).alias(name)
        for name, order in (("dmy", "%d %m"), ("mdy", "%m %d"))
    ).collect()
    return Readings({series.name: series.to_numpy() / MICROSECONDS_A_DAY for series in moments})


def _with_year(day: pl.Expr, start: str) -> pl.Expr:
    return pl.coalesce(day.str.to_date(f"{start} {year}", strict=False) for year in ("%y", "%Y"))


def _time_of_day() -> pl.Expr:
    """Microseconds since midnight UTC."""
    hour, minute, second, zone_hours, zone_minutes = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = (zone_hours * 60 + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return (((hour * 60 + minute - zone) * 60 + second) * 1e6).round().cast(pl.Int64)


def canonical(texts: list[str], spelling: str | None) -> list[str]:
    """One spelling for each boolean and number, so that `1`, `+1` and `1.0` are one level."""
    readings = read_numbers(pl.Series(texts, dtype=pl.String))
    numbers = readings.choose(spelling)
    if readings.units is not None:
        numbers[(readings.units != "").to_numpy()] = np.nan
    return [_canonical(text, number) for text, number in zip(texts, numbers.tolist(), strict=True)]


def _canonical(text: str, number: float) -> str:
    if number != number:
        return text.lower() if text.lower() in BOOLEANS else text
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"  # long codes have more digits than a float holds
    return repr(number + 0.0).removesuffix(".0")


def tidy_name(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().strip("\ufeff")


def fold_name(name: object) -> str:
    """What remains of a name when letter case, spacing and underscores do not count."""
    return " ".join(tidy_name(name).casefold().replace("_", " ").split())


def fold_level(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
