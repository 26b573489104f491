"""Greedy search, beam search and sampling. They know only a step function and its cache."""
