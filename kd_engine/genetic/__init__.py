"""The genetic algorithm that evolves right-hand sides."""
