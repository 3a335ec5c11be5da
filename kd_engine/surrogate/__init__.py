"""The neural network that learns the field, and supplies every value and derivative."""
