"""From variables to a dataset, whatever format they came in."""
