"""What a T5 checkpoint's `config.json` says, checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

from keras_transformer.base.settings import check_fields, setting
from keras_transformer.base.sizes import MOST_HEADS, MOST_INNER_WIDTH, MOST_LAYERS, MOST_ROWS, MOST_WIDTH
from keras_transformer.errors import SettingsError

_ACTIVATIONS = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "swish",
}
_MT5_DEFAULTS = {"d_ff": 1024, "num_layers": 8, "num_heads": 6, "feed_forward_proj": "gated-gelu", "vocab_size": 250112}
_TRANSLATION_TASK = re.compile(r"translation_([A-Za-z_-]+?)_to_([A-Za-z_-]{1,28})")


class TranslationTask(NamedTuple):
    source: str
    target: str
    prefix: str


@dataclass(frozen=True, kw_only=True)
class T5Config:
    """The names, and the defaults for what a file leaves out, are those of `transformers`."""

    vocab_size: int = setting(32128, least=2, most=MOST_ROWS)
    d_model: int = setting(512, least=1, most=MOST_WIDTH)
    d_kv: int = setting(64, least=1, most=MOST_WIDTH)
    d_ff: int = setting(2048, least=1, most=MOST_INNER_WIDTH)
    num_layers: int = setting(6, least=1, most=MOST_LAYERS)
    num_decoder_layers: int | None = setting(None, least=1, most=MOST_LAYERS)
    num_heads: int = setting(8, least=1, most=MOST_HEADS)
    relative_attention_num_buckets: int = setting(32, least=4)
    relative_attention_max_distance: int = setting(128, least=2)
    dropout_rate: float = setting(0.1, least=0, below=1)
    layer_norm_epsilon: float = setting(1e-6, least=0)
    dense_act_fn: str = "relu"
    is_gated_act: bool = False
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool = True
    pad_token_id: int = setting(0, least=0)
    eos_token_id: int = setting(1, least=0)
    decoder_start_token_id: int = setting(0, least=0)

    def __post_init__(self) -> None:
        check_fields(self)
        if self.dense_act_fn not in _ACTIVATIONS:
            raise SettingsError(f'the activation is "{self.dense_act_fn}", which is not supported.')
        for name in ("pad_token_id", "eos_token_id", "decoder_start_token_id"):
            if getattr(self, name) >= self.vocab_size:
                raise SettingsError(f"{name} is {getattr(self, name)}, which is beyond the vocabulary's size.")

    @property
    def activation(self) -> str:
        return _ACTIVATIONS[self.dense_act_fn]

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        given = {name: value for name, value in stored.items() if value is not None}
        if given.get("architectures") in (["T5EncoderModel"], ["MT5EncoderModel"]):
            raise SettingsError("the architecture is an encoder alone, which cannot write text.")
        is_mt5 = given.get("model_type") == "mt5"
        # Until release 5 of `transformers`, a file said that the output is scaled by saying that it is tied.
        given.setdefault("scale_decoder_outputs", not is_mt5 and given.get("tie_word_embeddings", True))
        given.setdefault("decoder_start_token_id", given.get("pad_token_id", cls.pad_token_id))
        given = {**_MT5_DEFAULTS, **given} if is_mt5 else given
        # The two keys that follow from this one win where a file has them. Only the gated GELU is the tanh form.
        projection = str(given.get("feed_forward_proj", "relu"))
        given.setdefault("is_gated_act", projection.startswith("gated-"))
        given.setdefault(
            "dense_act_fn", "gelu_new" if projection == "gated-gelu" else projection.removeprefix("gated-")
        )
        return cls(**{field.name: given[field.name] for field in fields(cls) if field.name in given})


def translation_tasks(stored: Mapping[str, Any]) -> list[TranslationTask]:
    """Return the tasks such as `translation_en_to_de` that `config.json` lists with a prefix."""
    tasks = stored.get("task_specific_params")
    return [
        TranslationTask(match[1], match[2], task["prefix"])
        for name, task in (tasks.items() if isinstance(tasks, dict) else ())
        if (match := _TRANSLATION_TASK.fullmatch(name))
        and isinstance(task, dict)
        and isinstance(task.get("prefix"), str)
    ]
