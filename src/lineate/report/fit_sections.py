"""What a report says about the fitted model."""

from collections.abc import Callable
from typing import Any

from lineate.model.results import Coefficient, Penalty, Results
from lineate.report.formats import count, fixed, listing, number, p_value, shorten
from lineate.report.sections import MOST_ROWS, Section, cut_note, facts

NOT_CONVERGED = "The fit did not converge: its figures are not those of the optimum."

_MOST_CLASS_COLUMNS = 8
_SOLVERS = {"exact": "exact", "gd": "gradient descent", "sgd": "stochastic gradient descent"}
_ERRORS = {
    "classical": "classical",
    "hc1": "robust (HC1)",
    "hc3": "robust (HC3)",
    "cluster": "clustered",
}


def title(results: Results) -> str:
    status = "" if results.converged else " (NOT CONVERGED)"
    return f"{results.model.capitalize()} regression of {shorten(results.target)}{status}"


def model_section(results: Results) -> Section:
    rows, positive = results.rows, results.positive
    references = [f"{column} = {level}" for column, level in results.reference_levels.items()]
    return facts(
        "Model",
        {
            "Rows": f"{rows.used:,} used of {rows.read:,} read",
            "Classes": listing(results.classes or []),
            "Positive class": positive and shorten(positive),
            "Threshold": _threshold(results.threshold),
            "Reference class": results.reference_class and shorten(results.reference_class),
            "Reference levels": listing(references),
            "Penalty": _penalty(results.penalty),
            "Solver": _solver(results),
        },
    )


def _threshold(threshold: float | None) -> str | None:
    if threshold is None:
        return None
    return f"predicts the positive class from a probability of {threshold:.4g}"


def _penalty(penalty: Penalty) -> str:
    parts = [penalty.kind.replace("elasticnet", "elastic net")]
    if penalty.kind == "elasticnet" and penalty.l1_ratio is not None:
        parts.append(f"L1 ratio {penalty.l1_ratio:.4g}")
    if penalty.kind != "none" and penalty.alpha is not None:
        origin = " chosen by cross-validation" if penalty.path else ""
        parts.append(f"alpha {penalty.alpha:.4g}{origin}")
    return ", ".join(parts)


def _solver(results: Results) -> str:
    status = "converged" if results.converged else "did not converge"
    if not results.loss_curve:
        return f"{_SOLVERS[results.solver]}, {status}"
    epochs, loss = len(results.loss_curve), number(results.loss_curve[-1])
    return f"{_SOLVERS[results.solver]}, {status}; loss {loss} after epoch {epochs:,}"


def left_out_section(results: Results) -> Section:
    rows = [
        [shorten(column), f"{dropped:,} {'row' if dropped == 1 else 'rows'}", "missing value"]
        for column, dropped in results.rows.dropped.items()
        if dropped
    ]
    notes = ["A row that lacks several values counts under each."] if len(rows) > 1 else []
    rows += [[shorten(column), "the column", why] for column, why in results.left_out.items()]
    notes += cut_note(len(rows), "the first")
    header = ["Column", "Left out", "Why"]
    return Section("Rows and columns left out", header, rows[:MOST_ROWS], notes, name_columns=3)


def term_name(term: Coefficient) -> str:
    if term.column is None:
        return "(intercept)"
    return term.column if term.level is None else f"{term.column} = {term.level}"


def size_of(term: Coefficient) -> float:
    return term.standardised or term.estimate


def strongest(terms: list[Coefficient], limit: int) -> list[Coefficient]:
    """The terms with the largest test statistics, or else sizes, in their own order."""
    strengths = [(abs(term.statistic or 0), abs(size_of(term))) for term in terms]
    ranking = sorted(range(len(terms)), key=strengths.__getitem__, reverse=True)
    return [terms[index] for index in sorted(ranking[:limit])]


def coefficient_section(results: Results) -> Section:
    heading = "Coefficients" if results.converged else "Coefficients (NOT CONVERGED)"
    terms, notes = strongest(results.coefficients, MOST_ROWS), _coefficient_notes(results)
    labels = list(dict.fromkeys(term.label or "" for term in terms))
    bare = all(term.std_error is None and term.odds_ratio is None for term in terms)
    if bare and 1 < len(labels) <= _MOST_CLASS_COLUMNS and terms == results.coefficients:
        return Section(heading, ["Term", *map(shorten, labels)], _by_class(terms), notes)
    names = {"Term": [shorten(term_name(term)) for term in terms]}
    if results.model == "softmax":
        names = {"Class": [shorten(term.label or "") for term in terms], **names}
    columns = names | _figure_columns(terms, "t" if results.model == "linear" else "z")
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Section(heading, list(columns), rows, notes, name_columns=len(names))


def _by_class(terms: list[Coefficient]) -> list[list[str]]:
    """A row for each term, with its estimate in each class."""
    rows: dict[tuple[str | None, str | None], list[str]] = {}
    for term in terms:
        row = rows.setdefault((term.column, term.level), [shorten(term_name(term))])
        row.append(number(term.estimate))
    return list(rows.values())


def _figure_columns(terms: list[Coefficient], statistic: str) -> dict[str, list[str]]:
    """The columns in which some term has a figure."""
    layout: list[tuple[str, str, Callable[[Any], str]]] = [
        ("Estimate", "estimate", number),
        ("Standardised", "standardised", number),
        ("Std. error", "std_error", number),
        ("95% from", "lower", number),
        ("to", "upper", number),
        (statistic, "statistic", fixed),
        ("p", "p_value", p_value),
        ("Odds ratio", "odds_ratio", number),
        ("VIF", "vif", lambda value: fixed(value, 1)),
    ]
    columns = {}
    for heading, attribute, write in layout:
        values = [getattr(term, attribute) for term in terms]
        if any(value is not None for value in values):
            columns[heading] = ["" if value is None else write(value) for value in values]
    return columns


def _coefficient_notes(results: Results) -> list[str]:
    terms = results.coefficients
    notes = [f"An estimate is the change in {_modelled(results)} for one unit of its term."]
    if results.reference_levels:
        notes.append("A level is compared with its column's reference level.")
    if results.model != "softmax" and any(term.standardised is not None for term in terms):
        notes.append("Standardised, a number's unit is its standard deviation.")
    if results.penalty.kind != "none":
        notes.append(
            "A penalty pulls estimates toward zero, so standard errors and p-values "
            "would mislead and are not given."
        )
    if results.penalty.kind in ("lasso", "elasticnet"):
        slopes = [term.estimate for term in terms if term.column is not None]
        notes.append(f"Terms set to exactly zero: {slopes.count(0):,} of {len(slopes):,}.")
    tested = any(term.statistic is not None for term in terms)
    return notes + cut_note(len(terms), "the most significant" if tested else "the largest")


def _modelled(results: Results) -> str:
    if results.model == "linear":
        return shorten(results.target)
    if results.positive is not None:
        return f"the log odds of {shorten(results.positive)}"
    if results.reference_class is not None:
        return f"the log odds of its class against {shorten(results.reference_class)}"
    return "the score of its class"


def statistics_section(results: Results) -> Section:
    heading, statistics = "Fit to the training rows", results.statistics
    if statistics is None:
        return facts(heading, {})
    model, residual = count(statistics.df_model), count(statistics.df_residual)
    test = f"{fixed(statistics.test_statistic)}, p-value {p_value(statistics.test_p_value)}"
    linear = {
        "Residual SD": number(statistics.residual_sd),
        "R²": f"{fixed(statistics.r2, 4)}, adjusted {fixed(statistics.adjusted_r2, 4)}",
    }
    return facts(
        heading,
        {
            **(linear if results.model == "linear" else {}),
            f"{statistics.test.capitalize()} test": test,
            "Degrees of freedom": f"{model} model, {residual} residual",
            "Log-likelihood": fixed(statistics.log_likelihood),
            "AIC": fixed(statistics.aic),
            "BIC": fixed(statistics.bic),
            "Standard errors": _ERRORS[statistics.errors],
        },
    )
