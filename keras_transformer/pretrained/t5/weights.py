"""A T5 checkpoint's weights in our `Transformer`.

T5 scales neither its embeddings by √width nor its attention scores by 1/√d, as the paper and our layers do. So the
tables are divided by the one and the queries' weights multiplied by √d, and the same layers compute the same logits.
"""

from typing import Any

import numpy as np

from keras_transformer.errors import ModelError
from keras_transformer.models.config import TransformerConfig
from keras_transformer.models.transformer import Transformer
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.t5.config import T5Config

_EMBEDDINGS = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
_OUTPUT = "lm_head.weight"


def read_model(checkpoint: Checkpoint, config: T5Config) -> Transformer:
    return _Reader(checkpoint, config).read()


class _Reader:
    def __init__(self, checkpoint: Checkpoint, config: T5Config) -> None:
        self._name, self._weights, self._config = checkpoint.name, checkpoint.weights(), config

    def read(self) -> Transformer:
        config, scale = self._config, np.float32(self._config.d_model**0.5)
        embedding, output = self._tables()
        shape = self._shape(tied=output is embedding)
        self._weights.check_size(shape.count_parameters())
        model = Transformer(shape, dtype="float32")
        model.target_embedding.table.assign(embedding / scale)
        model.projection.embedding.table.assign(output / scale)
        for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
            self._assign(
                stack.position_bias.table, f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
            )
            for number, block in enumerate(stack.blocks):
                self._block(block, f"{side}.block.{number}.layer", has_memory=side == "decoder")
            self._assign(stack.norm.gamma, f"{side}.final_layer_norm.weight")
        # The first T5 divides the decoder's output by √width, as our smaller table does. For the others, undo that.
        if not config.scale_decoder_outputs:
            model.decoder.norm.gamma.assign(model.decoder.norm.gamma * scale)
        # Early conversions stored a bias for cross-attention, which was never used.
        self._weights.discard("decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight")
        self._weights.finish()
        return model

    def _shape(self, tied: bool) -> TransformerConfig:
        config = self._config
        return TransformerConfig(
            vocabulary_size=config.vocab_size,
            pad_id=config.pad_token_id,
            starts_with_pad=config.decoder_start_token_id == config.pad_token_id,
            encoder_layers=config.num_layers,
            decoder_layers=config.num_decoder_layers or config.num_layers,
            width=config.d_model,
            inner_width=config.d_ff,
            num_heads=config.num_heads,
            head_width=config.d_kv,
            dropout=config.dropout_rate,
            attention_dropout=config.dropout_rate,
            activation_dropout=config.dropout_rate,
            activation=config.activation,
            gated=config.is_gated_act,
            use_bias=False,
            norm="rms",
            norm_first=True,
            epsilon=config.layer_norm_epsilon,
            positions="relative",
            relative_buckets=config.relative_attention_num_buckets,
            relative_max_distance=config.relative_attention_max_distance,
            tie_output=tied,
        )

    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the embedding, which is stored under some of its names, and the output's table."""
        shape = self._config.vocab_size, self._config.d_model
        first, *others = [name for name in _EMBEDDINGS if name in self._weights] or _EMBEDDINGS[:1]
        embedding = self._weights.take(first, shape)
        for name in others:
            if not np.array_equal(self._weights.take(name, shape), embedding):
                raise ModelError(f"{self._name}: {name} differs from {first}. T5 has one embedding for both sides.")
        has_output = _OUTPUT in self._weights or not self._config.tie_word_embeddings
        output = self._weights.take(_OUTPUT, shape) if has_output else embedding
        return embedding, embedding if np.array_equal(output, embedding) else output

    def _block(self, block: Any, name: str, has_memory: bool) -> None:
        self._attention(block.self_attention, f"{name}.0.SelfAttention")
        residuals = [block.self_attention_residual, block.feed_forward_residual]
        if has_memory:
            self._attention(block.cross_attention, f"{name}.1.EncDecAttention")
            residuals.insert(1, block.cross_attention_residual)
        for number, residual in enumerate(residuals):
            self._assign(residual.norm.gamma, f"{name}.{number}.layer_norm.weight")
        network, name = block.feed_forward, f"{name}.{len(residuals) - 1}.DenseReluDense"
        self._dense(network.inner_dense, f"{name}.wi_0" if network.gated else f"{name}.wi")
        if network.gated:
            self._dense(network.linear_dense, f"{name}.wi_1")
        self._dense(network.output_dense, f"{name}.wo")

    def _attention(self, attention: Any, name: str) -> None:
        self._dense(attention.query_dense, f"{name}.q", factor=self._config.d_kv**0.5)
        for dense, letter in ((attention.key_dense, "k"), (attention.value_dense, "v"), (attention.output_dense, "o")):
            self._dense(dense, f"{name}.{letter}")

    def _dense(self, dense: Any, name: str, factor: float = 1.0) -> None:
        dense.kernel.assign(
            self._weights.take(f"{name}.weight", tuple(dense.kernel.shape)[::-1]).T * np.float32(factor)
        )

    def _assign(self, weight: Any, name: str) -> None:
        weight.assign(self._weights.take(name, weight.shape))
