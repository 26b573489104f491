"""The shape of an encoder-only model."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from keras_transformer.base.settings import check_fields, setting
from keras_transformer.base.sizes import (
    MOST_HEADS,
    MOST_INNER_WIDTH,
    MOST_LAYERS,
    MOST_POSITIONS,
    MOST_ROWS,
    MOST_WIDTH,
)
from keras_transformer.errors import SettingsError

Head: TypeAlias = Literal["hidden_states", "pooled", "masked_language", "classifier"]


@dataclass(frozen=True, kw_only=True)
class BertConfig:
    """Everything that decides a `Bert`'s weights and graph. The defaults are those of BERT-base.

    `head` chooses the output, as `Bert` describes. `classes` is the number of a classifier's logits.
    """

    vocabulary_size: int = setting(least=2, most=MOST_ROWS)
    head: Head = "hidden_states"
    classes: int | None = setting(None, least=1, most=MOST_ROWS)
    pad_id: int = setting(0, least=0)
    max_length: int = setting(512, least=3, most=MOST_POSITIONS)
    num_segments: int = setting(2, least=1, most=MOST_ROWS)
    num_layers: int = setting(12, least=1, most=MOST_LAYERS)
    width: int = setting(768, least=1, most=MOST_WIDTH)
    inner_width: int = setting(3072, least=1, most=MOST_INNER_WIDTH)
    num_heads: int = setting(12, least=1, most=MOST_HEADS)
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

    def count_parameters(self) -> int:
        """Return the size of the model, without building it."""
        width = self.width
        norm, square = 2 * width, (width + 1) * width
        embeddings = (self.vocabulary_size + self.num_segments + self.max_length) * width + norm
        feed_forward = (width + 1) * self.inner_width + (self.inner_width + 1) * width
        heads = {
            "hidden_states": 0,
            "pooled": square,
            "masked_language": square + norm + self.vocabulary_size,
            "classifier": square + (width + 1) * (self.classes or 0),
        }
        return embeddings + self.num_layers * (4 * square + feed_forward + 2 * norm) + heads[self.head]
