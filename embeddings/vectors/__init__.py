"""Word vectors: finding, parsing and looking them up."""
