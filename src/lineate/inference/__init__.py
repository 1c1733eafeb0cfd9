"""Standard errors, tests and diagnoses, from the exact Hessian and passes that merge."""
