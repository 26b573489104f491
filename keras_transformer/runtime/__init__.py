"""Text in, text out over any backend, and the backends that run exports. Importing it does not import TensorFlow."""
