"""Argument models for users' own items, and an audit of their data sets."""
