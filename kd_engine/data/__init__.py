"""Measurements: the user's own, and examples from our solvers."""
