"""A frame classifier for users' own texts, from labelled examples or from a codebook."""
