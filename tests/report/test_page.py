import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from msgspec.structs import replace

from lineate.metrics.evaluation import RegressionCurves
from lineate.model.results import Coefficient
from lineate.report.page import render_page

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

CLASS_PLOTS = ["ROC curve", "Precision and recall", "Calibration", "Metrics by threshold"]
PLOTS = {
    "linear": ["Strongest terms", "Predicted against actual", "Residuals", "Normal Q-Q"],
    "logistic": ["Strongest terms", *CLASS_PLOTS],
    "softmax": ["Strongest terms", "Choice of penalty", "Penalty path", "Loss curve", *CLASS_PLOTS],
}


def plots(page):
    return re.findall("<h3>(.*?)</h3>", page)


def test_each_kind_of_model_has_its_plots_after_its_warnings(fitted):
    page = render_page(*fitted)
    assert plots(page) == PLOTS[fitted[0].model]
    assert page.index(fitted[0].warnings[0].message) < page.index("<table")
    assert "lineate evaluate" not in page


def test_without_curves_the_page_says_how_to_get_them(logistic):
    page = render_page(logistic[0], None)
    assert plots(page) == ["Strongest terms"]
    assert "Confusion matrix" in page
    assert "lineate evaluate" in page


def test_a_fit_that_did_not_converge_says_so_before_any_figure(linear):
    page = render_page(replace(linear[0], converged=False), None)
    assert page.index("did not converge") < page.index('class="headlines"')


def test_ten_thousand_terms_in_200_classes_stay_small(huge):
    page = render_page(*huge)
    assert "Confusion matrix" in plots(page)
    assert "8 most common of 200 classes" in page
    assert len(page.encode()) < 2e6


def test_many_predictions_stay_small(linear):
    curves = RegressionCurves(*np.random.default_rng(0).normal(size=(2, 20_000)))
    assert len(render_page(linear[0], curves).encode()) < 2e6


@pytest.mark.parametrize("rows", [1, 5])
def test_a_constant_model_with_perfect_predictions_renders(linear, rows):
    intercept = Coefficient(column=None, estimate=3.0, std_error=0.0)
    results = replace(linear[0], coefficients=[intercept], evaluation=None, statistics=None)
    page = render_page(results, RegressionCurves(np.full(rows, 3.0), np.full(rows, 3.0)))
    assert plots(page) == PLOTS["linear"][1:]


def test_threads_draw_the_same_page_and_leave_matplotlib_as_it_was(linear):
    settings = dict(matplotlib.rcParams.copy())
    with ThreadPoolExecutor(3) as pool:
        pages = list(pool.map(lambda _: render_page(*linear), range(3)))
    assert len({re.sub("[mp_][0-9a-f]{10}", "random id", page) for page in pages}) == 1
    assert dict(matplotlib.rcParams.copy()) == settings
