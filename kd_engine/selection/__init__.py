"""The best equations of each size, and the choice of an answer among them."""
