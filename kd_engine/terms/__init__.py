"""From the surrogate to columns of numbers, one for each term, and the fits between them."""
