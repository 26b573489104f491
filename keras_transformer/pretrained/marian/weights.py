"""A Marian checkpoint's weights in our `Transformer`.

Marian's positional encoding has all its sines first, where the paper's has sines and cosines by turns. Nothing else
in a Transformer depends on the order of the dimensions. So the weights are put in the paper's order, and the same
layers compute the same logits.
"""

from typing import Any

import numpy as np
from keras import ops

from keras_transformer.base.terminal import say
from keras_transformer.errors import ModelError
from keras_transformer.layers import PositionalEncoding
from keras_transformer.models.config import TransformerConfig
from keras_transformer.models.transformer import Transformer
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.marian.config import MarianConfig

_SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"
_SOURCE, _TARGET = (f"model.{side}.embed_tokens.weight" for side in ("encoder", "decoder"))
_BFLOAT16_ERROR = 2**-8


def read_model(checkpoint: Checkpoint, config: MarianConfig) -> Transformer:
    return _Reader(checkpoint, config).read()


class _Reader:
    def __init__(self, checkpoint: Checkpoint, config: MarianConfig) -> None:
        self._name, self._weights, self._config = checkpoint.name, checkpoint.weights(), config

    def read(self) -> Transformer:
        config = self._config
        source, target, output = self._tables()
        # For each of our dimensions, Marian's.
        self._order = np.argsort(np.r_[0 : config.d_model : 2, 1 : config.d_model : 2])
        model = self._build(shared=np.array_equal(source, target), tied=np.array_equal(target, output))

        # Our embeddings always scale by √width. Where Marian's do not, the tables shrink and the last norm undoes that.
        scale = np.float32(1 if config.scale_embedding else config.d_model**0.5)
        embeddings = model.source_embedding, model.target_embedding, model.projection.embedding
        for embedding, table in zip(embeddings, (source, target, output), strict=True):
            embedding.table.assign(table[:, self._order] / scale)
        model.projection.bias.assign(self._weights.take("final_logits_bias", (1, len(output)))[0])
        for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
            self._check_positions(f"model.{side}.embed_positions.weight")
            for number, block in enumerate(stack.blocks):
                self._block(block, f"model.{side}.layers.{number}", has_memory=side == "decoder")
        for weight in model.decoder.blocks[-1].feed_forward_residual.norm.weights:
            weight.assign(weight * scale)
        self._weights.finish()
        return model

    def _build(self, shared: bool, tied: bool) -> Transformer:
        config = self._config
        ours = TransformerConfig(
            vocabulary_size=config.vocab_size,
            target_vocabulary_size=None if shared else config.target_vocab_size,
            pad_id=config.pad_token_id,
            encoder_layers=config.encoder_layers,
            decoder_layers=config.decoder_layers,
            width=config.d_model,
            inner_width=config.encoder_ffn_dim,
            num_heads=config.encoder_attention_heads,
            dropout=config.dropout,
            attention_dropout=config.attention_dropout,
            activation_dropout=config.activation_dropout,
            activation="swish" if config.activation_function == "silu" else config.activation_function,
            tie_output=tied,
            output_bias=True,
            starts_with_pad=config.decoder_start_token_id == config.pad_token_id,
        )
        self._weights.check_size(ours.count_parameters())
        return Transformer(ours, dtype="float32")

    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the source's, the target's and the output's. A tied table is stored under some of its names."""
        config = self._config
        source_size, target_size = config.vocab_size, config.target_vocab_size
        if config.tie_word_embeddings and config.share_encoder_decoder_embeddings:
            return (self._tied(source_size, _SHARED, _SOURCE, _TARGET, _OUTPUT),) * 3
        if config.share_encoder_decoder_embeddings and _SOURCE not in self._weights:
            source = target = self._tied(source_size, _SHARED, _TARGET)
        else:
            self._weights.discard(_SHARED)  # It is a copy, or was never used.
            source = self._tied(source_size, _SOURCE)
            target = self._tied(target_size, _TARGET, *([_OUTPUT] if config.tie_word_embeddings else []))
        return source, target, target if config.tie_word_embeddings else self._tied(target_size, _OUTPUT)

    def _tied(self, size: int, *names: str) -> np.ndarray:
        first, *others = [name for name in names if name in self._weights] or names[:1]
        table = self._weights.take(first, (size, self._config.d_model))
        for name in others:
            if np.array_equal(copy := self._weights.take(name, table.shape), table):
                continue
            # Until 2024, the converter in `transformers` could save the output's table with its random first values.
            if name != _OUTPUT or not _is_untrained(copy, self._config.init_std):
                raise ModelError(
                    f"{self._name}: config.json ties {name} to {first}, but their values differ. "
                    'If each is meant to keep its own, set "tie_word_embeddings" to false there.'
                )
            say(f"{self._name}: {name} holds untrained values. As config.json says, {first} takes its place.")
        return table

    def _check_positions(self, name: str) -> None:
        if name in self._weights:
            stored = self._weights.take(name, (self._config.max_position_embeddings, self._config.d_model))
            computed = ops.convert_to_numpy(PositionalEncoding(dtype="float32")(np.zeros_like(stored)))
            if not np.allclose(stored[:, self._order], computed, atol=_BFLOAT16_ERROR):
                raise ModelError(
                    f"{self._name}: {name} is not Marian's sinusoids. Learned positions are not supported."
                )

    def _block(self, block: Any, name: str, has_memory: bool) -> None:
        self._attention(block.self_attention, block.self_attention_residual, f"{name}.self_attn")
        if has_memory:
            self._attention(block.cross_attention, block.cross_attention_residual, f"{name}.encoder_attn")
        self._dense(block.feed_forward.inner_dense, f"{name}.fc1", inputs=self._order)
        self._dense(block.feed_forward.output_dense, f"{name}.fc2", outputs=self._order)
        self._norm(block.feed_forward_residual.norm, f"{name}.final_layer_norm")

    def _attention(self, attention: Any, residual: Any, name: str) -> None:
        for dense, letter in ((attention.query_dense, "q"), (attention.key_dense, "k"), (attention.value_dense, "v")):
            self._dense(dense, f"{name}.{letter}_proj", inputs=self._order)
        self._dense(attention.output_dense, f"{name}.out_proj", outputs=self._order)
        self._norm(residual.norm, f"{name}_layer_norm")

    def _dense(self, dense: Any, name: str, inputs: Any = slice(None), outputs: Any = slice(None)) -> None:
        dense.kernel.assign(self._weights.take(f"{name}.weight", tuple(dense.kernel.shape)[::-1])[outputs].T[inputs])
        dense.bias.assign(self._weights.take(f"{name}.bias", dense.bias.shape)[outputs])

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma.assign(self._weights.take(f"{name}.weight", norm.gamma.shape)[self._order])
        norm.beta.assign(self._weights.take(f"{name}.bias", norm.beta.shape)[self._order])


def _is_untrained(table: np.ndarray, deviation: float) -> bool:
    """Tell whether the values look like draws from N(0, deviation²), in each column and in the tails."""
    largest_mean = np.abs(table.mean(axis=0)).max() * len(table) ** 0.5
    return bool(
        abs(table.std() - deviation) < 0.02 * deviation and max(largest_mean, np.abs(table).max()) < 7 * deviation
    )
