"""`Translator`: a Keras model with its tokenizers, its traced graphs and its file."""
