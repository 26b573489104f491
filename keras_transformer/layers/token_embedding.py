"""The scaled token embedding (paper, section 3.4)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class TokenEmbedding(keras.layers.Layer):
    """Look ids [batch, length] up in a table and multiply by √width.

    Args:
        vocabulary_size: the number of ids.
        width: the size of each vector.
        pad_id: the id that the output's Keras mask hides, or None for no mask.
        starts_with_pad: never hide the first position, for a decoder whose start id is the padding id.

    >>> tuple(TokenEmbedding(100, 8)(ops.array([[5, 7, 0]])).shape)
    (1, 3, 8)
    """

    def __init__(
        self, vocabulary_size: int, width: int, pad_id: int | None = 0, *, starts_with_pad: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # Ids that arrive as floats must not be rounded to half precision.
        self.vocabulary_size = vocabulary_size
        self.width = width
        self.pad_id = pad_id
        self.starts_with_pad = starts_with_pad

    def build(self, input_shape: Shape | None = None) -> None:
        # After the scaling, each dimension starts with variance 1, which is in balance with the positions.
        initializer = keras.initializers.RandomNormal(stddev=self.width**-0.5)
        self.table = self.add_weight((self.vocabulary_size, self.width), initializer, name="table", autocast=False)

    def call(self, ids: Tensor) -> Tensor:
        rows = ops.take(self.table, ops.cast(ids, "int32"), axis=0)
        return ops.cast(rows * self.width**0.5, self.compute_dtype)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor | None:
        if self.pad_id is None:
            return None
        real = ops.not_equal(inputs, self.pad_id)
        return ops.concatenate([ops.ones_like(real[:, :1]), real[:, 1:]], axis=1) if self.starts_with_pad else real

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.width)

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("vocabulary_size", "width", "pad_id", "starts_with_pad")}
        return {**super().get_config(), **own}
