"""Linear, logistic and softmax regression: exact by default, and fast."""

__version__ = "0.1.0"
