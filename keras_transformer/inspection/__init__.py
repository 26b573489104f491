"""Seeing attention: a translator's weights for one sentence, and their picture."""
