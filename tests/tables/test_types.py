import datetime

import msgspec
import polars as pl
import pytest

from lineate.errors import InputError
from lineate.tables import ColumnType


def table(*cells):
    """A column x beside one of plain whole numbers."""
    return "x\tn\n" + "".join(f"{cell}\t1\n" for cell in cells)


def days(*moment):
    return (datetime.datetime(*moment) - datetime.datetime(1970, 1, 1)) / datetime.timedelta(1)


@pytest.mark.parametrize("piece_bytes", [1, 1000])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["+1", "3504.", ".5", "1e3"], [1, 3504, 0.5, 1000]),
        (["1", "", "?", "NaN", "N/A", "#N/A", "NA"], [1, *[None] * 6]),
        (["1,234", "1,234.5", "12,34,567"], [1234, 1234.5, 1234567]),
        (["1.234", "1.234,5", "7"], [1234, 1234.5, 7]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "6"], [1200.5, -3, -4, -5, 6]),
        (["12,50 €", "-3 €"], [12.5, -3]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["5 kg", "6.5kg"], [5, 6.5]),
        (["−2", "3-", "１２．５"], [-2, -3, 12.5]),
    ],
)
def test_numbers_as_people_write_them(read, cells, numbers, piece_bytes):
    assert read(table(*cells), piece_bytes=piece_bytes).values["x"] == numbers


@pytest.mark.parametrize(
    ("late", "first", "last"), [("0.5", 1.234, 0.5), ("?", 1.234, None), ("1.000,5", 1234, 1000.5)]
)
def test_the_last_row_counts_as_much_as_the_first(read, late, first, last):
    values = read(table(*["1.234"] * 300, late), piece_bytes=500).values["x"]
    assert (values[0], values[-1]) == (first, last)


@pytest.mark.parametrize("piece_bytes", [500, 1 << 20])
@pytest.mark.parametrize(
    ("late", "last"),
    [("2.5", 2.5), ("1e3", 1000), ("4294967297", 2**32 + 1), ("", None), ("NA", None)],
)
def test_a_column_that_begins_with_integers_may_hold_any_number(read, late, last, piece_bytes):
    early = [*range(-150, 150), 2**24 + 1]  # the last of which float32 would round
    values = read(table(*map(str, early), late), piece_bytes=piece_bytes).values["x"]
    assert values == [*early, last]


def test_an_ambiguous_mark_is_settled_by_other_columns_or_the_option(read):
    with pytest.raises(InputError, match=r"'1,234' in data row 2 .*--decimal"):
        read(table("5", "1,234"))
    with pytest.raises(InputError, match="--decimal"):
        read("x;n\n1.234;1\n750;2\n")
    assert read(table("1,234"), decimal=",").values["x"] == [1.234]
    assert read(table("1.234"), decimal=",").values["x"] == [1234]
    assert read('x,y\n"1,234",0.5\n', only=["x"]).values["x"] == [1234]
    assert read("x;y\n1.234;0,5\n", only=["x"]).values["x"] == [1234]


@pytest.mark.parametrize("cells", [("$1", "€2"), ("5%", "0.05"), ("1 kg", "300 g")])
def test_mixed_units_are_refused(read, cells):
    with pytest.raises(InputError, match="mixes units"):
        read(table(*cells))


@pytest.mark.parametrize("piece_bytes", [100, 1 << 20])
def test_a_stray_text_is_located_through_pieces_and_files(read, write, piece_bytes):
    paths = [write(table(1, 2)), write(table(*range(300), "oops", 1), "second.csv")]
    with pytest.raises(InputError, match=r"'x'.*'oops' in data row 301 of .*second.csv.*--na"):
        read(paths, piece_bytes=piece_bytes)
    assert read(paths, na=("oops",)).values["x"][-3:] == [299, None, 1]


def test_a_word_for_missing_is_a_stray_even_in_most_rows(read):
    with pytest.raises(InputError, match="'unknown'"):
        read(table(*range(30), *["unknown"] * 70))


def test_a_number_can_mean_missing(read):
    assert read(table("1", "-999", "-999.0"), na=("-999",)).values["x"] == [1, None, None]


@pytest.mark.parametrize("cells", [("1", "-inf"), ("$1", "Infinity"), ("1", "1e999")])
def test_infinity_is_refused(read, cells):
    with pytest.raises(InputError, match=r"'x' has the infinite value .* data row 2"):
        read(table(*cells))


def test_text_that_begins_with_numbers_keeps_their_spelling(read):
    cells = ["01"] * 250 + ["A", "B"] * 200
    assert read(table(*cells), piece_bytes=200).values["x"] == cells


def test_na_is_a_level_unless_number_columns_use_it(read):
    text = "region,y\nEU,1\nNA,9\nAP,3\nNone,4\nEU,2\n"
    result = read(text)
    assert result.schema.columns["region"].levels == ["AP", "EU", "NA", "None"]
    assert "--na NA" in result.notices["na_level"]
    assert read(text, na=("NA",)).values["region"][1] is None
    assert read(text + "EU,NA\n", only=["region"]).values["region"][1] is None
    assert read(text + "EU,1\n" * 300 + "EU,NA\n").values["region"][1] is None


def test_forced_categories_are_spelt_one_way_and_sort_as_numbers(read):
    result = read(table("10", "2.0", "+2", "-1", "0.50", "NA"), categorical=["x"])
    assert result.schema.columns["x"].levels == ["-1", "0.5", "2", "10"]
    assert result.values["x"] == ["10", "2", "2", "-1", "0.5", None]
    codes = ["12345678901234567890", "12345678901234567891"]
    assert read(table(*codes), categorical=["x"]).values["x"] == codes


def test_booleans_agree_in_any_case(read):
    assert read(table("TRUE", "false", "True")).values["x"] == ["true", "false", "true"]


def test_a_no_break_space_is_a_space(read):
    assert read(table("New\xa0York", "New York")).types[0].levels == ["New York"]


def test_similar_levels_stay_apart_and_are_pointed_out(read):
    result = read(table("yes", "Yes", "no", "no.", "no"))
    assert result.schema.columns["x"].levels == ["Yes", "no", "no.", "yes"]
    assert "'Yes' and 'yes'; 'no' and 'no.'" in result.notices["similar_levels"]


def test_identifiers_and_empty_columns_are_left_out(read):
    text = "id,blank,y\n" + "".join(f"P{row},,{row}\n" for row in range(30))
    assert read(text).schema.left_out == {"id": "identifier", "blank": "empty"}
    assert len(read(text, protected=["id"]).schema.columns["id"].levels) == 30


def test_levels_have_a_limit_that_identifiers_are_free_of(read):
    frame = pl.select(id="P" + pl.int_range(100_001).cast(pl.String))
    assert read(frame, piece_bytes=300_000).schema.left_out == {"id": "identifier"}
    with pytest.raises(InputError, match="limit of 100,000"):
        read(frame, protected=["id"])


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31 Jan 2024",
        "31-Jan-24",
        "January 31, 2024",
        "2024年1月31日",
        "2024-01-31T02:00:00+02:00",
        "1/31/2024 12:00 AM",
    ],
)
def test_dates_are_days(read, text):
    result = read(table(text))
    assert (result.types[0].kind, result.values["x"]) == ("date", [days(2024, 1, 31)])


def test_the_time_of_day_is_a_fraction(read):
    values = read(table("2024-01-31 18:00:00.5", "2024-01-31 6:30 pm")).values["x"]
    assert values == [days(2024, 1, 31, 18, 0, 0, 500_000), days(2024, 1, 31, 18, 30)]


def test_the_order_of_day_and_month_comes_from_the_column_or_the_option(read):
    with pytest.raises(InputError, match=r"'01/02/2024' in data row 1 .*--date-order"):
        read(table("01/02/2024"))
    assert read(table("01/02/2024"), date_order="mdy").values["x"] == [days(2024, 1, 2)]
    assert read(table("01/02/2024", "13/02/2024"), piece_bytes=1).values["x"][0] == days(2024, 2, 1)


def test_an_impossible_date_is_a_stray(read):
    with pytest.raises(InputError, match="'2024-02-30' in data row 3"):
        read(table("2024-01-01", "2024-01-02", "2024-02-30"))


def test_column_types_survive_json(read):
    types = read("a,b,c\n$1.5,x,13/01/2024\n").types
    assert msgspec.json.decode(msgspec.json.encode(types), type=list[ColumnType]) == types


def test_new_rows_take_the_levels_of_the_model(read):
    model = read(table("<=50K", ">50K", "a", "A", "a"))
    result = read(table(">50K.", "<=50k", "A", "a.", "z", "", "NA"), like=model)
    assert result.values["x"] == [">50K", "<=50K", "A", "(unseen)", "(unseen)", None, None]
    assert "'>50K.' as '>50K'" in result.notices["similar_levels"]


def test_new_rows_keep_their_own_habits(read):
    model = read("x,g,r\n1.5,1,NA\n2.5,2.5,EU\n", categorical=["g"])
    result = read("r;G;x\nNA;2,50;1.000,5\nEU;1,0;NA\n", like=model)
    assert result.values == {"x": [1000.5, None], "g": ["2.5", "1"], "r": ["NA", "EU"]}


def test_the_model_settles_what_one_new_row_cannot(read):
    model = read("d;x\n13/01/2024;1,5\n")
    result = read("d;x\n01/02/2024;1,250\n", like=model)
    assert result.values == {"d": [days(2024, 2, 1)], "x": [1.25]}


def test_new_rows_of_another_type_or_unit_are_reported(read):
    with pytest.raises(InputError, match="needs numbers, but has 'a' in data row 1"):
        read(table("a"), like=read(table(1)))
    with pytest.raises(InputError, match="needs dates, but has '45000'"):
        read(table(45000), like=read(table("2024-01-01")))
    assert "'%'" in read(table(5), like=read(table("5%"))).notices["unit"]


def test_new_files_may_be_empty_of_rows_or_values(read):
    model = read("x,g,d\n1,a,2024-01-01\n")
    assert read("x,g,d\n", like=model).values == {"x": [], "g": [], "d": []}
    assert read("x,g,d,e\n,,,1\n", like=model).values == {"x": [None], "g": [None], "d": [None]}


@pytest.mark.parametrize("late", [0, 125, 126, 254, 33_000])
def test_levels_that_first_come_late_in_a_long_column(read, late):
    """Their number crosses the limits of each integer type that codes are held in."""
    cells = ["a", None, "b"] * 20_000 + [f"level {at}" for at in range(late)] + ["a"] * 20_000
    result = read(pl.DataFrame({"x": cells}), categorical=["x"])
    assert result.values == {"x": cells}


def test_the_first_stray_of_a_long_column_is_the_one_named(read):
    cells = ["1"] * 20_000 + ["oops"] + ["2"] * 20_000 + ["later"] * 100
    with pytest.raises(InputError, match="'oops' in data row 20001"):
        read(pl.DataFrame({"x": cells}))
