"""The configuration, its presets, and the functional encoder-decoder."""
