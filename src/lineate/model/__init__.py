"""From a table to a fitted model and its file."""
