"""Comparing with the original code: its logs of runs, and its stored outputs."""
