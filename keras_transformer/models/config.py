"""The shape of a Transformer, and the presets. Importing it does not import Keras."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from keras_transformer.base.settings import check_fields, check_names, setting
from keras_transformer.base.sizes import (
    MOST_HEADS,
    MOST_INNER_WIDTH,
    MOST_LAYERS,
    MOST_POSITIONS,
    MOST_ROWS,
    MOST_WIDTH,
)
from keras_transformer.errors import SettingsError

PRESETS: dict[str, dict[str, Any]] = {
    # The two that are ours normalise first: that takes a higher learning rate, and learns far more in a short run.
    "tiny": {
        "encoder_layers": 4,
        "decoder_layers": 4,
        "width": 128,
        "inner_width": 256,
        "num_heads": 4,
        "norm_first": True,
    },
    "small": {"width": 256, "inner_width": 1024, "num_heads": 4, "norm_first": True},
    "base": {},
    "big": {"width": 1024, "inner_width": 4096, "num_heads": 16, "dropout": 0.3},
}
MODEL_FORMAT_VERSION = 3
IMPORT_FIELDS = ("output_bias", "starts_with_pad")
# All of Keras's that need no further argument, and ours. They are listed so that a typing error is found at once.
ACTIVATIONS = (
    *("celu", "elu", "exponential", "gelu", "gelu_tanh", "glu", "hard_shrink", "hard_sigmoid", "hard_silu"),
    *("hard_swish", "hard_tanh", "leaky_relu", "linear", "log_sigmoid", "log_softmax", "mish", "relu", "relu6", "selu"),
    *("sigmoid", "silu", "soft_shrink", "softmax", "softplus", "softsign", "sparse_plus", "sparse_sigmoid"),
    *("sparsemax", "squareplus", "swish", "tanh", "tanh_shrink"),
)


@dataclass(frozen=True, kw_only=True)
class TransformerConfig:
    """Everything that decides a model's weights and graph. The defaults are the paper's base model (Table 3).

    Args:
        target_vocabulary_size: with None, both sides share one vocabulary and one embedding.
        activation: the name of any Keras activation, "gelu_tanh", or the registered name of your own function.
        norm: "layer", or "rms" for root-mean-square normalisation. `epsilon` is added under its root.
        positions: "sinusoidal" and "learned" are added to the embeddings. "rotary" and "relative" (T5's bias) act
            inside self-attention.
        max_positions: with learned positions, the most tokens on either side, the start or the end included.
        relative_buckets, relative_max_distance: with relative positions, the biases that each head learns, and the
            distance from which tokens share one.
        gated: multiply the feed-forward network's activation by a second projection. With "swish" that is SwiGLU.
        use_bias: whether the projections in attention and in the feed-forward network have biases.
        head_width: the default is `width / num_heads`.
        num_key_value_heads: fewer than `num_heads` gives grouped-query attention.
        output_bias, starts_with_pad: for imported models: a bias on the logits, and a target that starts with `pad_id`.
    """

    vocabulary_size: int = setting(least=2, most=MOST_ROWS)
    target_vocabulary_size: int | None = setting(None, least=2, most=MOST_ROWS)
    pad_id: int = setting(0, least=0)
    encoder_layers: int = setting(6, least=1, most=MOST_LAYERS)
    decoder_layers: int = setting(6, least=1, most=MOST_LAYERS)
    width: int = setting(512, least=1, most=MOST_WIDTH)
    inner_width: int = setting(2048, least=1, most=MOST_INNER_WIDTH)
    num_heads: int = setting(8, least=1, most=MOST_HEADS)
    dropout: float = setting(0.1, least=0, below=1)
    attention_dropout: float = setting(0.0, least=0, below=1)
    activation_dropout: float = setting(0.0, least=0, below=1)
    activation: str = "relu"
    norm_first: bool = False
    tie_output: bool = True
    output_bias: bool = False
    starts_with_pad: bool = False
    norm: Literal["layer", "rms"] = "layer"
    epsilon: float = setting(1e-5, least=0)
    positions: Literal["sinusoidal", "learned", "rotary", "relative"] = "sinusoidal"
    max_positions: int = setting(1024, least=2, most=MOST_POSITIONS)
    relative_buckets: int = setting(32, least=4)
    relative_max_distance: int = setting(128, least=2, below=100_001)
    gated: bool = False
    use_bias: bool = True
    head_width: int | None = setting(None, least=1, most=MOST_WIDTH)
    num_key_value_heads: int | None = setting(None, least=1)

    def __post_init__(self) -> None:
        if callable(self.activation):
            object.__setattr__(self, "activation", _name_of(self.activation))
        check_fields(self)
        if ">" not in self.activation:
            check_names([self.activation], ACTIVATIONS, "activation")
        if self.activation == "glu" and self.inner_width % 2:
            raise SettingsError(f"The activation glu halves inner_width, which must be even, not {self.inner_width}.")
        if self.head_width is None and self.width % self.num_heads:
            raise SettingsError(f"num_heads ({self.num_heads}) must divide width ({self.width}), or set head_width.")
        if self.num_heads % (self.num_key_value_heads or 1):
            raise SettingsError(
                f"num_key_value_heads ({self.num_key_value_heads}) must divide num_heads ({self.num_heads})."
            )
        if self.positions == "rotary" and (head_width := self.head_width or self.width // self.num_heads) % 2:
            raise SettingsError(f"Rotary positions need an even head_width, not {head_width}.")
        if self.relative_max_distance <= self.relative_buckets // 2:
            raise SettingsError(
                f"relative_max_distance ({self.relative_max_distance}) must be above half of relative_buckets "
                f"({self.relative_buckets})."
            )

    @classmethod
    def from_preset(cls, preset: str, **overrides: Any) -> Self:
        check_names([preset], PRESETS, "preset")
        check_names(overrides, [field.name for field in fields(cls)])
        return cls(**{**PRESETS[preset], **overrides})

    @property
    def key_width(self) -> int:
        """The width of one token's keys, and of its values, over all heads."""
        return (self.num_key_value_heads or self.num_heads) * (self.head_width or self.width // self.num_heads)

    def count_parameters(self) -> int:
        """Return the size of the model, without building it. Layers of your own may change that."""

        def dense(inputs: int, outputs: int) -> int:
            return (inputs + self.use_bias) * outputs

        width, query_width = self.width, self.num_heads * (self.head_width or self.width // self.num_heads)
        norm = 2 * width if self.norm == "layer" else width
        attention = dense(width, query_width) + 2 * dense(width, self.key_width) + dense(query_width, width) + norm
        activated = self.inner_width // 2 if self.activation == "glu" else self.inner_width
        gate = dense(width, activated) if self.gated else 0
        feed_forward = dense(width, self.inner_width) + gate + dense(activated, width) + norm
        encoder = self.encoder_layers * (attention + feed_forward)
        decoder = self.decoder_layers * (2 * attention + feed_forward)

        positions = {"learned": self.max_positions * width, "relative": self.relative_buckets * self.num_heads}
        on_each_side = positions.get(self.positions, 0) + (norm if self.norm_first else 0)
        embeddings = (self.vocabulary_size + (self.target_vocabulary_size or 0)) * width
        logits = self.target_vocabulary_size or self.vocabulary_size
        output = (0 if self.tie_output else logits * width) + (logits if self.output_bias else 0)
        return embeddings + encoder + decoder + 2 * on_each_side + output


def _name_of(activation: Any) -> str:
    """Return the name under which a file can find this very function again."""
    import keras

    name = keras.saving.get_registered_name(activation)
    if ">" not in name and getattr(keras.activations, name, None) is not activation:
        raise SettingsError(
            f"The activation {name} is not Keras's own. Put @keras.saving.register_keras_serializable() above it."
        )
    return name
