"""Text-in, text-out artefacts: `saved_model` for TF Serving and `tflite` for phones."""

from typing import TYPE_CHECKING

from keras_transformer.lazy import lazy_attributes

if TYPE_CHECKING:
    from keras_transformer.export.to_saved_model import saved_model
    from keras_transformer.export.to_tflite import tflite

__all__ = ["saved_model", "tflite"]
__getattr__ = lazy_attributes(__name__, {"saved_model": "to_saved_model", "tflite": "to_tflite"})
