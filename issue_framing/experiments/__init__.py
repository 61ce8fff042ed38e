"""The named experiments, their profiles, and the paper's tables."""
