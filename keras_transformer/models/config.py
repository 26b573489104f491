"""The shape of a Transformer, and the presets."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from keras_transformer.base.settings import check_fields, check_names, setting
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
IMPORT_FIELDS = ("output_bias", "starts_with_pad")


@dataclass(frozen=True, kw_only=True)
class TransformerConfig:
    """Everything that decides a model's weights and graph. The defaults are the paper's base model (Table 3).

    With no `target_vocabulary_size`, both sides share one vocabulary and one embedding. The last two fields are
    for imported models: a bias on the logits, and a target whose start id is `pad_id`.
    """

    vocabulary_size: int = setting(least=2)
    target_vocabulary_size: int | None = setting(None, least=2)
    pad_id: int = setting(0, least=0)
    encoder_layers: int = setting(6, least=1)
    decoder_layers: int = setting(6, least=1)
    width: int = setting(512, least=1)
    inner_width: int = setting(2048, least=1)
    num_heads: int = setting(8, least=1)
    dropout: float = setting(0.1, least=0, below=1)
    attention_dropout: float = setting(0.0, least=0, below=1)
    activation_dropout: float = setting(0.0, least=0, below=1)
    activation: Literal["relu", "gelu", "swish"] = "relu"
    norm_first: bool = False
    tie_output: bool = True
    output_bias: bool = False
    starts_with_pad: bool = False

    def __post_init__(self) -> None:
        check_fields(self)
        if self.width % self.num_heads:
            raise SettingsError(f"num_heads ({self.num_heads}) must divide width ({self.width}).")

    @classmethod
    def from_preset(cls, preset: str, **overrides: Any) -> Self:
        check_names([preset], PRESETS, "preset")
        check_names(overrides, [field.name for field in fields(cls)])
        return cls(**{**PRESETS[preset], **overrides})
