"""Activations by name: Keras's own, a user's registered ones, and the one that T5 version 1.1 needs."""

from collections.abc import Callable
from typing import Any

import keras

from keras_transformer.errors import UnknownObjectError
from keras_transformer.layers.registry import Tensor


def gelu_tanh(x: Tensor) -> Tensor:
    """GELU in its approximation by tanh. Keras's "gelu" is the exact one."""
    return keras.activations.gelu(x, approximate=True)


def get_activation(identifier: Any) -> Callable[[Tensor], Tensor]:
    """Like `keras.activations.get`, but also for "gelu_tanh" and for a registered name such as "mine>squared_relu"."""
    if identifier == gelu_tanh.__name__:
        return gelu_tanh
    if isinstance(identifier, str) and ">" in identifier:
        if (function := keras.saving.get_registered_object(identifier)) is None:
            raise UnknownObjectError([identifier])
        return function
    return keras.activations.get(identifier)


def serialize_activation(function: Callable[[Tensor], Tensor]) -> Any:
    return gelu_tanh.__name__ if function is gelu_tanh else keras.activations.serialize(function)
