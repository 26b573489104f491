"""Greedy and beam search. They know only a step function and its cache."""
