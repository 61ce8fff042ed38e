"""The framing paper's tables and figure, made from records of runs and from counts of the data."""
