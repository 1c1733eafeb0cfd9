"""The summary of a linear model of penguins' mass. Argument: the CSV file."""

import sys

import pandas as pd
from statsmodels.regression.linear_model import OLS

table = pd.read_csv(sys.argv[1]).dropna()
formula = "body_mass_g ~ " + " + ".join(table.columns.drop("body_mass_g"))
print(OLS.from_formula(formula, table).fit().summary())
