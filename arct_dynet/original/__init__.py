"""The authors' logs, and the replay of their code's outputs."""
