"""The framing paper's tables and figure, made from the data and from records of runs."""
