"""Users' copies of `training/distill.py` import this path."""

from keras_transformer.base.model_paths import locate_model as locate

__all__ = ["locate"]
