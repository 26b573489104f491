"""The shape of an encoder-only model."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from keras_transformer.base.settings import check_fields, setting
from keras_transformer.errors import SettingsError

Head: TypeAlias = Literal["hidden_states", "pooled", "masked_language", "classifier"]


@dataclass(frozen=True, kw_only=True)
class BertConfig:
    """Everything that decides a `Bert`'s weights and graph. The defaults are those of BERT-base.

    `head` chooses the output, as `Bert` describes. `classes` is the number of a classifier's logits.
    """

    vocabulary_size: int = setting(least=2)
    head: Head = "hidden_states"
    classes: int | None = setting(None, least=1)
    pad_id: int = setting(0, least=0)
    max_length: int = setting(512, least=3)
    num_segments: int = setting(2, least=1)
    num_layers: int = setting(12, least=1)
    width: int = setting(768, least=1)
    inner_width: int = setting(3072, least=1)
    num_heads: int = setting(12, least=1)
    dropout: float = setting(0.1, least=0, below=1)
    attention_dropout: float = setting(0.1, least=0, below=1)
    epsilon: float = setting(1e-12, least=0)

    def __post_init__(self) -> None:
        check_fields(self)
        if self.width % self.num_heads:
            raise SettingsError(f"num_heads ({self.num_heads}) must divide width ({self.width}).")
        if (self.head == "classifier") != (self.classes is not None):
            raise SettingsError(
                f'head="classifier" and classes go together, but head is "{self.head}" and classes is {self.classes}.'
            )
