"""How well the column x0 predicts the column y. Argument: the CSV file."""

import sys

import pandas as pd
from sklearn import metrics

table = pd.read_csv(sys.argv[1], usecols=["y", "x0"])
for metric in (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score):
    print(metric.__name__, metric(table["y"], table["x0"]))
