"""Corpus readers, checks and batching."""
