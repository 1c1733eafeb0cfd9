"""Coefficients and standard errors for late flights. Arguments: the CSV file, a tolerance."""

import json
import sys

import polars as pl
from glum import GeneralizedLinearRegressor

categories = dict.fromkeys(["month", "carrier", "origin", "dest"], pl.String)
table = pl.read_csv(sys.argv[1], schema_overrides=categories)
X = table.drop("late").cast({name: pl.Enum(table[name].unique().sort()) for name in categories})
X = X.to_pandas()  # glum 3.4 cannot read the categories of Polars 2
y = table["late"].to_numpy()
model = GeneralizedLinearRegressor(
    family="binomial",
    alpha=0,
    drop_first=True,
    robust=False,
    gradient_tol=float(sys.argv[2]),
    categorical_format="{name}|{category}",
).fit(X, y)

terms = [(None, None), *((*name.split("|"), None)[:2] for name in model.feature_names_)]
figures = zip(terms, [model.intercept_, *model.coef_], model.std_errors(X, y), strict=True)
coefficients = [
    {"column": column, "level": level, "estimate": estimate, "std_error": error}
    for (column, level), estimate, error in figures
]
print(json.dumps({"coefficients": coefficients}))
