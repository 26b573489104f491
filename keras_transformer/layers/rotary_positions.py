"""Rotary positions (Su et al. 2021, "RoFormer")."""

import numpy as np
from keras import ops

from keras_transformer.layers.attention_positions import AttentionPositions
from keras_transformer.layers.registry import Tensor


def rotary_positions(positions: Tensor, head_width: int) -> AttentionPositions:
    """Return the turn of dimensions (i, i + d/2) by position / 10000^(2i/d), for int32 positions [tokens].

    A query's dot product with a key then depends on their positions only through the distance between them.
    """
    frequencies = np.tile(10000.0 ** -(np.arange(0, head_width, 2) / head_width), 2).astype("float32")
    signs = np.repeat([-1, 1], head_width // 2).astype("float32")
    angles = ops.expand_dims(ops.cast(positions, "float32"), 1) * frequencies  # [tokens, head width]
    return AttentionPositions(rotation=(ops.cos(angles), ops.sin(angles) * signs))
