"""Make XNNPACK, LiteRT's CPU back end, allocate its scratch memory before a search starts.

When that memory grows, XNNPACK sets up its operators again with the addresses of their last run, which LiteRT has since
freed. If a copy's source and destination then seem to be the same, XNNPACK skips it, and the translation is wrong. With
LiteRT 1.2 to 2.3 that happens to about one in 700 of a new interpreter's first sentences.
"""

import numpy as np
import tensorflow as tf

from keras_transformer.models.transformer import Transformer

_COLUMNS = 1024
# A step holds one layer's keys and values and a packed copy of each, or as many copies of the logits.
_COPIES = 4


def after_reserving_workspace(sources: tf.Tensor, model: Transformer, beam: int, steps: tf.Tensor) -> tf.Tensor:
    """Return `sources` unchanged. The search must use the result, so that LiteRT plans none of it earlier.

    LiteRT plans both branches of a condition, so the one that never runs gets the memory for `steps` steps.
    """
    hypotheses = tf.shape(sources)[0] * beam
    floats = _COPIES * hypotheses * (steps * model.config.width + model.target_embedding.table.shape[0])
    column, row = tf.zeros([floats // _COLUMNS + 1, 1]), np.linspace(1, 2, _COLUMNS, dtype=np.float32)[None]

    def large() -> tf.Tensor:
        return sources + tf.cast(tf.matmul(column + row, row, transpose_b=True)[0, 0], tf.int32)

    return tf.cond(steps < 0, large, lambda: sources)
