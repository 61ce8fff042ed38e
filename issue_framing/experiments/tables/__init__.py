"""The paper's tables and figure, from the data and from records."""
