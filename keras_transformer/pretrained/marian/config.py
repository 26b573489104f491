"""What a Marian checkpoint's `config.json` and `generation_config.json` say, checked."""

from dataclasses import dataclass, fields
from typing import Literal, Self

from keras_transformer.base.settings import check_fields, setting
from keras_transformer.base.sizes import MOST_HEADS, MOST_INNER_WIDTH, MOST_LAYERS, MOST_ROWS, MOST_WIDTH
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.generation import report_search_rules

# Older files state these. Any other value is another architecture.
_FIXED = {
    "normalize_before": False,
    "normalize_embedding": False,
    "add_final_layer_norm": False,
    "static_position_embeddings": True,
}


@dataclass(frozen=True, kw_only=True)
class MarianConfig:
    """The names, and the defaults for what a file leaves out, are those of `transformers`."""

    vocab_size: int = setting(58101, least=2, most=MOST_ROWS)
    decoder_vocab_size: int | None = setting(None, least=2, most=MOST_ROWS)
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True
    scale_embedding: bool = False
    max_position_embeddings: int = setting(1024, least=2)
    d_model: int = setting(1024, least=1, most=MOST_WIDTH)
    encoder_layers: int = setting(12, least=1, most=MOST_LAYERS)
    decoder_layers: int = setting(12, least=1, most=MOST_LAYERS)
    encoder_ffn_dim: int = setting(4096, least=1, most=MOST_INNER_WIDTH)
    decoder_ffn_dim: int = setting(4096, least=1, most=MOST_INNER_WIDTH)
    encoder_attention_heads: int = setting(16, least=1, most=MOST_HEADS)
    decoder_attention_heads: int = setting(16, least=1, most=MOST_HEADS)
    activation_function: Literal["swish", "silu", "relu", "gelu"] = "gelu"
    dropout: float = setting(0.1, least=0, below=1)
    attention_dropout: float = setting(0.0, least=0, below=1)
    activation_dropout: float = setting(0.0, least=0, below=1)
    init_std: float = 0.02
    pad_token_id: int = setting(58100, least=0)
    eos_token_id: int = setting(0, least=0)
    decoder_start_token_id: int = setting(58100, least=0)

    def __post_init__(self) -> None:
        check_fields(self)
        for size in ("ffn_dim", "attention_heads"):
            if getattr(self, f"encoder_{size}") != getattr(self, f"decoder_{size}"):
                raise SettingsError(f"encoder_{size} and decoder_{size} differ. That architecture is not supported.")
        if self.d_model % self.encoder_attention_heads:
            raise SettingsError("encoder_attention_heads must divide d_model.")
        for name in ("pad_token_id", "eos_token_id", "decoder_start_token_id"):
            if getattr(self, name) >= min(self.vocab_size, self.target_vocab_size):
                raise SettingsError(f"{name} is {getattr(self, name)}, which is beyond a vocabulary's size.")

    @property
    def target_vocab_size(self) -> int:
        return self.vocab_size if self.share_encoder_decoder_embeddings else self.decoder_vocab_size or self.vocab_size

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        given = {name: value for name, value in checkpoint.config.items() if value is not None}
        if not checkpoint.is_marian:
            raise ModelError(
                f'{checkpoint.name} has the model_type "{given.get("model_type", "")}", which is not supported. '
                'Name a Marian (OPUS-MT) checkpoint, whose model_type is "marian".'
            )
        for name, value in _FIXED.items():
            if given.get(name, value) != value:
                raise SettingsError(f"{name} is {str(given[name]).lower()}. That architecture is not supported.")
        generation = {**given, **checkpoint.optional_json("generation_config.json")}
        report_search_rules(checkpoint.name, generation)
        start_id = generation.get("decoder_start_token_id")  # The first OPUS-MT files have none.
        given["decoder_start_token_id"] = given.get("pad_token_id", cls.pad_token_id) if start_id is None else start_id
        return cls(**{field.name: given[field.name] for field in fields(cls) if field.name in given})
