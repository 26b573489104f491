"""Training speed beside PyTorch and beside Keras as the tutorials use it."""
