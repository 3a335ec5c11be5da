"""From a file or an object to its variables, whatever they stand for."""
