"""The encoder-only model."""
