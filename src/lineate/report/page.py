"""Results as one HTML page that needs no network and no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lineate import __version__
from lineate.metrics.evaluation import Curves, Evaluation
from lineate.model.results import Results
from lineate.report import fit_sections
from lineate.report.fit_plots import fit_plots
from lineate.report.formats import printable, shorten
from lineate.report.metric_sections import evaluation_sections, metric_rows, provenance
from lineate.report.prediction_plots import prediction_plots
from lineate.report.sections import MOST_ROWS, cut_note

_HEADLINE_METRICS = ("r2", "rmse", "mae", "mape", "accuracy", "f1", "roc_auc", "log_loss")
_LONGEST_WARNING = 2000


def _visible(value: object) -> object:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_plain_text else value


_TEMPLATES = Environment(
    loader=PackageLoader("lineate.report"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(results: Results, curves: Curves | None) -> str:
    """The whole report. Without `curves` it leaves out the plots of predictions."""
    evaluation = results.evaluation
    return _TEMPLATES.get_template("page.html").render(
        title=fit_sections.title(results),
        alarm=None if results.converged else fit_sections.NOT_CONVERGED,
        headlines=_headlines(evaluation) if evaluation else [],
        provenance=provenance(evaluation) if evaluation else None,
        warnings=_warnings(results),
        model=fit_sections.model_section(results),
        statistics=fit_sections.statistics_section(results),
        coefficients=fit_sections.coefficient_section(results),
        fit_plots=fit_plots(results),
        evaluation=evaluation_sections(evaluation) if evaluation else [],
        prediction_plots=prediction_plots(results, curves),
        has_curves=curves is not None,
        left_out=fit_sections.left_out_section(results),
        version=__version__,
    )


def render_frame(results: Results, curves: Curves | None) -> str:
    """The page inside a frame, so that its styles and a notebook's stay apart."""
    frame = Markup(
        '<iframe title="lineate report" sandbox srcdoc="{}" '
        'style="width: 100%; height: 760px; border: 0"></iframe>'
    )
    return str(frame.format(render_page(results, curves)))


def _headlines(evaluation: Evaluation) -> list[list[str]]:
    keys = [key for key in _HEADLINE_METRICS if evaluation.metrics.get(key) is not None]
    return metric_rows(evaluation, keys)


def _warnings(results: Results) -> list[str]:
    shown = [shorten(notice.message, _LONGEST_WARNING) for notice in results.warnings[:MOST_ROWS]]
    return shown + cut_note(len(results.warnings), "the first")
