"""The cases of the main table, with the ratios that lineate must reach and aims for."""

from benchmarks import calls, cluster, commands, datasets, fits, pytorch
from benchmarks.contest import Case
from benchmarks.datasets import predictions, synthetic

# Each list leaves out only the peers that cannot fit the problem, or hold its Hessian in memory.
_OTHERS = "intelex-cg glum-lbfgs liblinear statsmodels skglm saga sag"
_NEWTON_FIRST = f"newton-cholesky intelex glum newton-cg lbfgs {_OTHERS}"
_LBFGS_FIRST = f"intelex lbfgs newton-cg newton-cholesky glum {_OTHERS}"
_SOFTMAX = "newton-cg intelex lbfgs newton-cholesky intelex-cg saga sag"
_SPARSE = "newton-cg liblinear lbfgs intelex glum-lbfgs skglm saga sag"

_TALL = synthetic(1_000_000, 100, 2)
_WORDS = datasets.zipf_words(200_000, 100_000)
_SMALL = synthetic(500, 10)
_FEW_ACTIVE = synthetic(200_000, 100, active=20)

# fmt: off
CASES = [
    Case("squares-tall", synthetic(1_000_000, 100), fits.least_squares(),
         2, 3, "Least squares 1M × 100"),
    Case("squares-narrow", synthetic(5_000_000, 10), fits.least_squares(),
         2, 3, "Least squares 5M × 10"),
    Case("squares-broad", synthetic(50_000, 1000), fits.least_squares(),
         2, 3, "Least squares 50k × 1,000"),
    Case("logistic-correlated", _TALL, fits.logistic(_NEWTON_FIRST),
         12, 20, "Logistic 1M × 100, correlated"),
    Case("logistic-independent", synthetic(1_000_000, 100, 2, correlation=0),
         fits.logistic(_LBFGS_FIRST), 4, 6, "Logistic 1M × 100, independent"),
    Case("flights-dense", datasets.flights_dense, fits.logistic(_NEWTON_FIRST),
         6, 10, "Logistic, flights as dense 327k × 135"),
    Case("flights-frame", datasets.flights_frame, fits.logistic_on_categories(),
         6, 15, "Logistic, flights as a frame with categories"),
    Case("softmax-correlated", synthetic(500_000, 54, 7), fits.logistic(_SOFTMAX),
         15, 30, "Softmax 500k × 54, 7 classes", favourites=4),
    Case("softmax-fashion", datasets.fashion_mnist, fits.logistic(_SOFTMAX),
         10, 20, "Softmax, Fashion-MNIST", favourites=2),
    Case("softmax-wordnet", datasets.wordnet, fits.logistic("newton-cg saga lbfgs sag"),
         title="Softmax, WordNet text, 45 classes", favourites=2),
    Case("logistic-sparse", _WORDS, fits.logistic(_SPARSE),
         10, 20, "Sparse logistic 200k × 100k", favourites=3),
    Case("sgd-epoch", _TALL, fits.scikit_learn_epoch(),
         3, 8, "One SGD epoch 1M × 100, batch 32"),
    Case("sgd-pytorch", _TALL, pytorch.epoch(),
         title="One SGD epoch, beside PyTorch"),
    Case("cv-lasso", _FEW_ACTIVE, fits.cross_validated("LassoCV"),
         10, 20, "LassoCV 200k × 100"),
    Case("cv-ridge", _FEW_ACTIVE, fits.cross_validated("RidgeCV"),
         10, 20, "RidgeCV 200k × 100, 30 alphas"),
    Case("l1-dense", synthetic(200_000, 100, 2, active=20),
         fits.logistic("glum liblinear skglm saga", l1_ratio=1), 3, 10, "L1 logistic 200k × 100"),
    Case("l1-sparse", _WORDS, fits.logistic("liblinear skglm saga", l1_ratio=1),
         3, 10, "L1 logistic, sparse 200k × 100k", favourites=2),
    Case("lasso-wide", synthetic(1000, 20_000, active=50), fits.elastic_net(0.02),
         title="Lasso 1,000 × 20,000", favourites=2),
    Case("metrics-report", predictions(10_000_000, "labels"), calls.classification_report(),
         30, 100, "Classification report, 10M labels"),
    Case("metrics-auc", predictions(10_000_000, "scores"), calls.metric("roc_auc_score"),
         10, 30, "ROC AUC, 10M scores"),
    Case("metrics-errors", predictions(10_000_000, "values"), calls.regression_errors(),
         5, 15, "MAE, MSE, RMSE and MAPE, 10M values"),
    Case("small-squares", _SMALL, fits.least_squares(),
         2, 5, "Least squares 500 × 10"),
    Case("small-logistic", synthetic(500, 10, 2), fits.logistic(_NEWTON_FIRST),
         2, 5, "Logistic 500 × 10"),
    Case("small-predict", _SMALL, calls.prediction("LinearRegression", rows=1),
         2, 5, "Predict one row"),
    Case("command-flights", datasets.flights_file, commands.flights(),
         4, 8, "Command, cold: flights ten times over"),
    Case("command-penguins", datasets.penguins_file,
         commands.command("fit DATA --target body_mass_g", "pandas_statsmodels.py",
                          peer="pandas and statsmodels"),
         2, 3, "Command, cold: 344 rows"),
    Case("dask", synthetic(1_000_000, 50, 2), cluster.logistic(),
         5, 20, "Logistic 1M × 50 on two Dask workers", favourites=2),
    Case("gpu-logistic", synthetic(5_000_000, 100, 2), pytorch.on_device(),
         3, 10, "Logistic 5M × 100 on a GPU", needs_gpu=True),
    Case("gpu-softmax", synthetic(2_000_000, 100, 10), pytorch.on_device(),
         3, 10, "Softmax 2M × 100, 10 classes, on a GPU", needs_gpu=True),
]
# fmt: on
