import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len

from lineate.metrics.evaluation import Notice
from lineate.report import formats
from lineate.report.text import evaluation_text, notices_text, printable, summary_text


def rows(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "n/a"),
        (-0.0, "0"),
        (0.5, "0.5000"),
        (999.96, "1,000"),
        (-84087.9, "-84,088"),
        (1.23456e-7, "1.235e-07"),
        (6e20, "6.000e+20"),
        (float("inf"), "inf"),
    ],
)
def test_numbers_keep_four_digits(value, expected):
    assert formats.number(value) == expected


def test_a_linear_summary_gives_terms_statistics_and_what_was_left_out(linear):
    table = rows(summary_text(linear[0]))
    assert table[0] == ["Linear regression of body_mass_g"]
    assert ["Reference levels", "species = Adelie, island = Biscoe, sex = female"] in table
    assert ["sex", "11 rows", "missing value"] in table
    assert ["tag", "the column", linear[0].left_out["tag"]] in table
    assert ["Term", "Estimate", "Std. error", "95% from", "to", "t", "p"] in table
    assert ["sex = male", "379.0"] in [row[:2] for row in table]
    assert ["AIC", "4,725.92"] in table
    assert ["RMSE", "282.2", "259.3 to 304.9", "804.0"] in table


def test_a_logistic_summary_names_the_positive_class_and_labels_the_counts(logistic):
    results = logistic[0]
    table = rows(summary_text(results))
    (tn, fp), (fn, tp) = [map(str, row) for row in results.evaluation.confusion]
    assert ["Positive class", "male"] in table
    assert ["Actual \\ predicted", "female", "male"] in table
    assert ["male", fn, tp] in table
    assert ["Class", "TP", "FP", "FN", "TN"] in [row[:5] for row in table]
    assert ["male", tp, fp, fn, tn] in [row[:5] for row in table]


def test_a_penalised_summary_says_why_it_has_no_p_values(softmax):
    text = summary_text(softmax[0])
    assert ["Term", "Biscoe", "Dream", "Torgersen"] in rows(text)
    assert "chosen by cross-validation" in text
    assert "p-values would mislead" in text


def test_a_fit_that_did_not_converge_says_so_first(fitted):
    text = summary_text(replace(fitted[0], converged=False))
    assert "NOT CONVERGED" in text.splitlines()[0]
    assert ", converged" not in text
    assert "NOT CONVERGED" not in summary_text(fitted[0])


def test_metrics_can_be_shown_alone_or_left_out(fitted):
    results = fitted[0]
    without = summary_text(replace(results, evaluation=None))
    assert summary_text(results) == f"{without}\n\n{evaluation_text(results.evaluation)}"


def test_warnings_are_kept_for_standard_error(linear):
    message = linear[0].warnings[0].message
    assert message not in summary_text(linear[0])
    assert notices_text(linear[0].warnings) == f"Warning: {message}"
    assert notices_text([]) == ""


def test_thousands_of_terms_are_cut_to_the_largest(huge):
    text = summary_text(huge[0])
    largest = max(huge[0].coefficients, key=lambda term: abs(term.estimate))
    assert "Showing 200 of 10,000" in text
    assert [largest.label, largest.column, formats.number(largest.estimate)] in rows(text)
    assert len(text.splitlines()) < 500
    assert max(map(len, text.splitlines())) < 160


@pytest.mark.parametrize("name", ["含糖率", "e\u0301te\u0301", "ｗｉｄｅ", "tab\there"])
def test_columns_line_up_in_any_script(renamed, name):
    table = evaluation_text(renamed(name)[0].evaluation).split("\n\n")[1].splitlines()[1:]
    assert len(set(map(cell_len, table))) == 1


@pytest.mark.parametrize("name", ["<script>", "$x$", "[bold]", "密度"])
def test_markup_stays_text(renamed, name):
    assert [name, f"x = {name}", "-20.00"] in rows(summary_text(renamed(name)[0]))


def test_escape_sequences_are_shown_not_obeyed(renamed):
    name = "\x1b[2J\x9b\r\u202e"
    text = summary_text(renamed(name)[0]) + notices_text([Notice("other", [], name)])
    assert r"\x1b[2J\x9b\r\u202e" in text
    assert text.replace("\n", "").isprintable()


@given(st.text(st.characters()))
def test_printable_text_is_one_line_that_encodes(text):
    assert len(printable(text).encode().decode().splitlines()) <= 1


def test_text_loads_no_plotting_or_template_library():
    code = "import sys, lineate.report.text; print({'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
