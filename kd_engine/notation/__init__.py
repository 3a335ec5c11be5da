"""Tokens, terms and equations in the user's own names, and how they are read and written."""
