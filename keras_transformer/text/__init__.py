"""Subword tokenizers, normalisation and sentence splitting."""
