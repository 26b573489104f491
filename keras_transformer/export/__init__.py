"""Text-in, text-out artefacts: `saved_model` for TF Serving and `tflite` for phones."""

from typing import TYPE_CHECKING

from keras_transformer.base.lazy import lazy_attributes

if TYPE_CHECKING:
    from keras_transformer.export.litert.writer import tflite
    from keras_transformer.export.serving.writer import saved_model

__all__ = ["saved_model", "tflite"]
__getattr__ = lazy_attributes(__name__, {"saved_model": "serving.writer", "tflite": "litert.writer"})
