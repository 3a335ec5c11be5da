"""Letting the samples judge the finalists: the answer, its intervals, its rivals and a verdict."""
