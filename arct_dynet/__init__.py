"""Argument reasoning comprehension (Niven and Kao 2018)."""
