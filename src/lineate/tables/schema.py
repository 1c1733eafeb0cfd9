"""The decisions that need the whole table: each column's type, spelling and levels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import replace

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.tables.columns import ColumnType, group_alike
from lineate.tables.options import MAX_LEVELS, Kind
from lineate.tables.profile import MAX_EXAMPLES, Examples, Fit, Profile, Tally
from lineate.tables.spelling import BOOLEANS, NA, canonical, is_currency

_MANY_VALUES = 20
_WAYS_OUT = "use --categorical to treat the values as labels, or --ignore to leave the column out"


@dataclass
class Schema:
    rows: int
    sparse_width: int = 0
    columns: dict[str, ColumnType] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # "identifier" or "empty"
    notices: list[Notice] = field(default_factory=list)
    # When not empty, the rest is provisional: read these columns again as these kinds.
    reread: dict[str, Kind] = field(default_factory=dict)

    def require(self, name: str) -> ColumnType:
        """A protected column, which only being empty can have left out."""
        if name in self.left_out:
            raise InputError(f"Column {name!r} has no values.")
        return self.columns[name]


def resolve(
    profile: Profile, *, categorical: Collection[str] = (), protected: Collection[str] = ()
) -> Schema:
    """Find the type of every column of a table."""
    if not profile.rows:
        raise InputError(f"There are no data rows in {profile.files[0][0]}.")
    judge = _Judge(profile)
    for name, tally in profile.tallies.items():
        forced = name in categorical
        kind = "category" if forced or tally.declared else _likely_kind(tally)
        if not tally.filled:
            judge.leave_out(name, "empty", "has no values")
        elif kind != "category":
            judge.add_quantity(ColumnType(name, kind))
        elif not (forced or name in protected or tally.as_numbers) and _is_identifier(tally):
            judge.leave_out(name, "identifier", "has nearly one value a row, like an identifier")
        else:
            judge.add_category(name)
    return judge.schema


def conform(profile: Profile, columns: Sequence[ColumnType]) -> Schema:
    """Find how to read a table into the types and levels that a model was fitted with."""
    judge = _Judge(profile)
    for column in columns:
        if column.kind == "category":
            judge.add_known_category(column)
            continue
        judge.add_quantity(column, fitted=True)
        unit = judge.schema.columns[column.name].unit
        if unit != column.unit and profile.tallies[column.name].filled:
            now, then = (repr(text) if text else "no unit" for text in (unit, column.unit))
            judge.note("unit", column.name, f"is written with {now}; the model saw {then}.")
    return judge.schema


def _likely_kind(tally: Tally) -> Literal["number", "date", "category"]:
    """A column of numbers or dates stays one despite stray texts, so that they are reported."""
    fit = max(tally.number, tally.date, key=lambda fit: fit.rows)
    few_strays = len(fit.strays) < MAX_EXAMPLES
    varied = tally.distinct > len(fit.strays) + _MANY_VALUES
    if fit.rows >= 0.9 * tally.filled or (few_strays and (varied or fit.rows > tally.filled / 2)):
        return "number" if fit is tally.number else "date"
    return "category"


def _is_identifier(tally: Tally) -> bool:
    distinct = tally.distinct - tally.uses_na
    if distinct > _MANY_VALUES:
        return distinct > tally.filled * 2 / 3
    return distinct == tally.filled > 3


def _quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")


class _Judge:
    """Builds a schema column by column, with the evidence of the whole table at hand."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.schema = Schema(profile.rows, profile.sparse_width)
        self.na_is_missing = profile.habits.uses_na
        self.spellings = {"number": set(profile.habits.decimal_marks), "date": set()}
        for tally in profile.tallies.values():
            for kind, fit in (("number", tally.number), ("date", tally.date)):
                if fit.rows and not fit.strays:
                    self.spellings[kind] |= fit.spellings
                    self.na_is_missing |= tally.uses_na

    def note(self, kind: str, name: str, predicate: str) -> None:
        self.schema.notices.append(Notice(kind, [name], f"Column {name!r} {predicate}"))

    def leave_out(self, name: str, reason: str, predicate: str) -> None:
        self.schema.left_out[name] = reason
        self.note(reason, name, f"{predicate}, and is left out.")

    def add_quantity(self, column: ColumnType, *, fitted: bool = False) -> None:
        name, tally = column.name, self.profile.tallies[column.name]
        fit = tally.date if column.kind == "date" else tally.number
        if fit.strays:
            raise self._stray_error(column, fit, fitted)
        if tally.infinite:
            raise InputError(
                f"Column {name!r} has the infinite value {self._first(tally.infinite)}. "
                f"Correct it, or treat it as missing with --na={next(iter(tally.infinite))}."
            )
        commas = "," in self.spellings["number"] and not self.profile.options.decimal
        if commas and tally.assumed_point:
            self.schema.reread[name] = "category"  # 1.234 may have meant 1234
            self.schema.columns[name] = column
            return
        spelling = self._spelling(column, fit)
        if fit.doubts and spelling is None:
            raise self._doubt_error(column, fit)
        unit = self._unit(name, tally.units) if column.kind == "number" else ""
        self.schema.columns[name] = replace(column, spelling=spelling, unit=unit)

    def add_category(self, name: str) -> None:
        tally = self.profile.tallies[name]
        if tally.values is None:
            raise InputError(
                f"Column {name!r} has more than the limit of {MAX_LEVELS:,} different values. "
                "Group them, or leave the column out with --ignore."
            )
        levels = sorted(tally.values - {NA})
        spelling = None
        if not tally.number.strays and not any(tally.units):
            spelling = self._spelling(ColumnType(name, "number"), tally.number)
            levels = sorted(set(canonical(levels, spelling)), key=lambda text: (float(text), text))
        elif all(level.lower() in BOOLEANS for level in levels):
            levels = sorted({level.lower() for level in levels})
        if tally.uses_na and not self.na_is_missing:
            levels = sorted([*levels, NA])
            self.note(
                "na_level",
                name,
                "has NA as a level, because no number column uses NA for a missing value. "
                "If it does mean missing, add --na NA.",
            )
        if alike := [group for group in group_alike(levels).values() if len(group) > 1]:
            listed = "; ".join(" and ".join(map(_quote, group)) for group in alike[:3])
            self.note(
                "similar_levels",
                name,
                f"has separate levels that differ only in letter case or a final stop: {listed}.",
            )
        self._add_levels(ColumnType(name, "category", levels, spelling))

    def add_known_category(self, column: ColumnType) -> None:
        tally = self.profile.tallies[column.name]
        spelling = self._spelling(replace(column, kind="number"), tally.number)
        column = replace(column, spelling=spelling)
        _, loose = column.match(sorted(tally.values or ()))
        if loose:
            pairs = [f"{_quote(text)} as {_quote(level)}" for text, level in loose.items()]
            more = f" and {len(pairs) - 3} more" if len(pairs) > 3 else ""
            self.note("similar_levels", column.name, f"is read with {', '.join(pairs[:3])}{more}.")
        self._add_levels(column)

    def _add_levels(self, column: ColumnType) -> None:
        self.schema.columns[column.name] = column
        if self.profile.tallies[column.name].as_numbers:
            self.schema.reread[column.name] = "category"

    def _spelling(self, column: ColumnType, fit: Fit) -> Any:
        """Trust the user, then the column itself, then the other columns, then the model."""
        if not fit.doubts and not fit.spellings:
            return None
        options = self.profile.options
        if given := options.date_order if column.kind == "date" else options.decimal:
            return given
        if fit.spellings:
            return next(iter(fit.spellings)) if len(fit.spellings) == 1 else None
        others = self.spellings[column.kind]
        if len(others) == 1:
            return next(iter(others))
        plain = column.kind == "number" and not others and "," not in "".join(fit.doubts)
        return column.spelling or ("." if plain else None)

    def _unit(self, name: str, units: Examples) -> str:
        written = [unit for unit in units if unit]
        if not written:
            return ""
        # People often write a currency sign on some amounts only; 5 beside 5% is a real doubt.
        if len(written) > 1 or ("" in units and not is_currency(written[0])):
            places = [
                f"{repr(unit) if unit else 'none'} in {self.profile.locate(row)}"
                for unit, row in units.items()
            ]
            raise InputError(
                f"Column {name!r} mixes units: {', '.join(places[:3])}. "
                f"Convert the numbers to one unit, {_WAYS_OUT}."
            )
        if written == ["%"]:
            self.note("percent", name, "holds percentages, read as fractions: 5% is 0.05.")
        return written[0]

    def _first(self, examples: Examples) -> str:
        text, row = next(iter(examples.items()))
        return f"{_quote(text)} in {self.profile.locate(row)}"

    def _stray_error(self, column: ColumnType, fit: Fit, fitted: bool) -> InputError:
        (text, row), *others = fit.strays.items()
        also = f" (also {', '.join(_quote(other) for other, _ in others[:3])})" if others else ""
        units = ", remove the row if it holds units" if row == 0 and fit.rows else ""
        return InputError(
            f"Column {column.name!r} {'needs' if fitted else 'holds'} {column.kind}s, but has "
            f"{self._first(fit.strays)}{also}. If that means missing, add --na={_quote(text)}. "
            f"Otherwise correct it{units}{'' if fitted else ', ' + _WAYS_OUT}."
        )

    def _doubt_error(self, column: ColumnType, fit: Fit) -> InputError:
        question = (
            "the day or the month could come first. Add --date-order dmy or --date-order mdy"
            if column.kind == "date"
            else "the mark could set off decimals or thousands. Add --decimal . or --decimal ,"
        )
        return InputError(
            f"Column {column.name!r} is ambiguous: in {self._first(fit.doubts)}, {question} "
            "to say which."
        )
