"""The paper's tables and figures, from the data and from records."""
