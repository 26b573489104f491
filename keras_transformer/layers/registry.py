"""What every layer shares: its name in saved files, and the type of its tensors."""

from typing import Any, TypeAlias

import keras

# A tensor of whichever backend Keras runs on.
Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[int | None, ...]

# Saved models name our classes "keras_transformer>ClassName", wherever the class lives.
serializable = keras.saving.register_keras_serializable(package="keras_transformer")
