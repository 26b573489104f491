"""Users' copies of `training/distill.py` and `training/halve_weights.py` import this path."""

from keras_transformer.base.atomic import atomic_path

__all__ = ["atomic_path"]
