"""Importers of other people's checkpoints."""
