"""A model of the column y, with cross-validated metrics. Argument: the CSV file."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate

X = pd.read_csv(sys.argv[1])
y = X.pop("y")
if y.dtype.kind == "f":
    model, scoring = LinearRegression(), ["r2", "neg_mean_absolute_error"]
else:
    model = LogisticRegression(C=np.inf, solver="newton-cholesky")
    scoring = ["accuracy", "neg_log_loss"]
print(cross_validate(model, X, y, scoring=scoring), model.fit(X, y).coef_)
