"""The ARCT paper's tables and figures, made from records of runs and from counts of the data."""
