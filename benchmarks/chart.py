"""The ratios as a bar chart."""

from matplotlib.figure import Figure

from benchmarks.table import times


def save_chart(outcomes, path):
    """Bars start at 1 on a log scale, so a loss points the other way."""
    ranked = sorted(filter(lambda outcome: outcome.ratio, outcomes), key=lambda one: one.ratio)
    ratios = [outcome.ratio for outcome in ranked]
    axes = Figure(figsize=(9, 0.9 + 0.27 * len(ranked)), layout="constrained").subplots()
    bars = axes.barh(
        [outcome.case.title or outcome.case.name for outcome in ranked],
        [ratio - 1 for ratio in ratios],
        left=1,
        height=0.7,
        color=["#1f68b0" if ratio >= 1 else "#d55e00" for ratio in ratios],
    )
    axes.bar_label(bars, [times(ratio) for ratio in ratios], padding=3)
    axes.axvline(1, color="#444444", linewidth=1)
    axes.set(xscale="log", xlim=(min([1, *(ratio / 2 for ratio in ratios)]), 2 * max([5, *ratios])))
    axes.set_xlabel("Times faster than the fastest converged peer")
    axes.xaxis.set(major_formatter="{x:g}×", minor_formatter="")
    axes.margins(y=0.01)
    axes.tick_params(which="both", length=0)
    axes.spines[:].set_visible(False)
    axes.figure.savefig(path)
