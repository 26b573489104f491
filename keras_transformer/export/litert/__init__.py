"""The `.tflite` file for LiteRT."""
