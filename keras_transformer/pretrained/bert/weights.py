"""Where each weight of a BERT checkpoint goes."""

import warnings
from typing import Any

import keras
import numpy as np

from keras_transformer.errors import ModelError
from keras_transformer.layers.encoder import EncoderBlock
from keras_transformer.layers.layer_norm import LayerNorm
from keras_transformer.models.bert.model import Bert
from keras_transformer.pretrained.weights import Weights

_PREDICTIONS = "cls.predictions"
_TRANSFORM = f"{_PREDICTIONS}.transform"
_OF_HEADS = (_PREDICTIONS, f"{_PREDICTIONS}.decoder", f"{_TRANSFORM}.dense", f"{_TRANSFORM}.LayerNorm", "classifier")


def load_weights(model: Bert, weights: Weights, source: str, new_classifier: bool) -> None:
    """Fill the model. The checkpoint may hold BERT's other heads besides, and nothing else."""
    # A checkpoint without a head has no prefix.
    prefix = "" if "embeddings.word_embeddings.weight" in weights else "bert."
    layer, head, pooler = model.get_layer, model.config.head, f"{prefix}pooler.dense"
    for variable, name in (
        (layer("token_embedding").embeddings, "word"),
        (layer("segment_embedding").embeddings, "token_type"),
        (layer("positions").table, "position"),
    ):
        _assign(variable, weights, f"{prefix}embeddings.{name}_embeddings.weight")
    _norm(layer("embedding_norm"), weights, f"{prefix}embeddings.LayerNorm")
    for index, block in enumerate(layer("encoder").blocks):
        _block(block, weights, f"{prefix}encoder.layer.{index}")

    if head == "masked_language":
        _masked_language(layer(head), weights, source)
    elif new_classifier and not any(f"{pooler}.{part}" in weights for part in ("weight", "bias")):
        warnings.warn(f"{source} has no pooler, so that starts untrained, like the classifier.", stacklevel=3)
    elif head != "hidden_states":
        _dense(layer("pooler"), weights, pooler)
    if head == "classifier" and not new_classifier:
        _dense(layer(head), weights, "classifier")

    for name in (*_OF_HEADS, pooler, "cls.seq_relationship"):
        for part in ("weight", "bias", "gamma", "beta"):
            weights.discard(f"{name}.{part}")
    weights.discard(f"{prefix}embeddings.position_ids")  # 0, 1, 2, …, which some releases of transformers stored.
    weights.finish()


def _block(block: EncoderBlock, weights: Weights, name: str) -> None:
    attention = block.self_attention
    _dense(attention.query_dense, weights, f"{name}.attention.self.query")
    _dense(attention.key_dense, weights, f"{name}.attention.self.key")
    _dense(attention.value_dense, weights, f"{name}.attention.self.value")
    _dense(attention.output_dense, weights, f"{name}.attention.output.dense")
    _norm(block.self_attention_residual.norm, weights, f"{name}.attention.output.LayerNorm")
    _dense(block.feed_forward.inner_dense, weights, f"{name}.intermediate.dense")
    _dense(block.feed_forward.output_dense, weights, f"{name}.output.dense")
    _norm(block.feed_forward_residual.norm, weights, f"{name}.output.LayerNorm")


def _masked_language(head: Any, weights: Weights, source: str) -> None:
    _dense(head.dense, weights, f"{_TRANSFORM}.dense")
    _norm(head.norm, weights, f"{_TRANSFORM}.LayerNorm")
    _assign(head.bias, weights, f"{_PREDICTIONS}.bias", f"{_PREDICTIONS}.decoder.bias")
    # Some files store the tied weights a second time.
    for part, tied in (("weight", head.embedding.embeddings), ("bias", head.bias)):
        name = f"{_PREDICTIONS}.decoder.{part}"
        if name in weights and not np.array_equal(weights.take(name, tied.shape), tied.numpy()):
            raise ModelError(f"{source}: {name} is not a copy of a shared weight. An untied head is not supported.")


def _dense(dense: keras.layers.Dense, weights: Weights, name: str) -> None:
    dense.kernel.assign(weights.take(f"{name}.weight", dense.kernel.shape[::-1]).T)
    _assign(dense.bias, weights, f"{name}.bias")


def _norm(norm: LayerNorm, weights: Weights, name: str) -> None:
    _assign(norm.gamma, weights, f"{name}.weight", f"{name}.gamma")
    _assign(norm.beta, weights, f"{name}.bias", f"{name}.beta")


def _assign(variable: keras.Variable, weights: Weights, *names: str) -> None:
    """Take the weight under the first of its names that the checkpoint uses."""
    variable.assign(weights.take(next((name for name in names if name in weights), names[0]), variable.shape))
