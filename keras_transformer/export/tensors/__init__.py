"""Text as vectors of numbers in a TensorFlow graph, for both kinds of export."""
