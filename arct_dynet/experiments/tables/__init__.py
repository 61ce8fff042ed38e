"""The ARCT paper's tables and figures, made from the data and from records of runs."""
