"""Load a BERT checkpoint in the Hugging Face layout."""

import dataclasses
import os
import re
from typing import Any

from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.models.bert.config import BertConfig, Head
from keras_transformer.models.bert.model import Bert
from keras_transformer.pretrained.bert.tokenizer import read_tokenizer
from keras_transformer.pretrained.bert.weights import load_weights
from keras_transformer.pretrained.checkpoint import Checkpoint

_CLASSIFIER = "BertForSequenceClassification"
_ARCHITECTURES = ("BertModel", "BertForMaskedLM", "BertForPreTraining", _CLASSIFIER)
# Our settings, by their names in config.json. Where it leaves one out, both libraries assume BERT-base.
_SETTINGS = {
    "max_position_embeddings": "max_length",
    "type_vocab_size": "num_segments",
    "num_hidden_layers": "num_layers",
    "hidden_size": "width",
    "intermediate_size": "inner_width",
    "num_attention_heads": "num_heads",
    "hidden_dropout_prob": "dropout",
    "attention_probs_dropout_prob": "attention_dropout",
    "layer_norm_eps": "epsilon",
}
# Any other value would change the outputs.
_FIXED = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


def load_bert(
    name_or_dir: str | os.PathLike[str], head: Head = "hidden_states", *, classes: int | None = None, dtype: Any = None
) -> Bert:
    """Return the `Bert` of a folder, or of a name on the Hugging Face hub, with its tokenizer as `tokenizer`.

    Args:
        name_or_dir: such as "google-bert/bert-base-uncased".
        head: "hidden_states", "pooled", "masked_language" or "classifier", as `Bert` describes.
        classes: give the classifier this many new, untrained outputs. Without it, the checkpoint's own is loaded.
        dtype: a Keras dtype policy.

    Raises:
        ModelError: The checkpoint is of another architecture, or has a weight too few or too many.
    """
    checkpoint = Checkpoint.open(name_or_dir)
    _check_architecture(checkpoint, head)
    found = checkpoint.config
    try:
        settings = {ours: found[theirs] for theirs, ours in _SETTINGS.items() if theirs in found}
        body = BertConfig(vocabulary_size=found.get("vocab_size", 30522), **settings)
        tokenizer = read_tokenizer(checkpoint, body)
    except SettingsError as error:
        raise ModelError(f"{checkpoint.name}: {_in_their_words(str(error))}") from error
    new_classifier = classes is not None
    if head == "classifier" and not new_classifier:
        classes = _own_classes(checkpoint)
    config = dataclasses.replace(body, head=head, classes=classes, pad_id=tokenizer.pad_id)
    weights = checkpoint.weights()
    # A new classifier may have any size.
    weights.check_size((body if new_classifier else config).count_parameters())
    model = Bert(config, tokenizer, dtype=dtype)
    load_weights(model, weights, checkpoint.name, new_classifier)
    return model


def _in_their_words(message: str) -> str:
    """Give each setting in a message the name under which the user finds it in config.json."""
    names = {ours: theirs for theirs, ours in _SETTINGS.items()} | {"vocabulary_size": "vocab_size"}
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), message)


def _check_architecture(checkpoint: Checkpoint, head: Head) -> None:
    name, config = checkpoint.name, checkpoint.config
    # The oldest checkpoints have no model_type.
    if (kind := config.get("model_type", "bert")) != "bert":
        raise ModelError(f'{name} has the model type "{kind}". load_bert reads only "bert".')
    for architecture in config.get("architectures") or []:
        if architecture not in _ARCHITECTURES:
            raise ModelError(f"{name} is a {architecture}. load_bert reads only {', '.join(_ARCHITECTURES)}.")
    for key, value in (_FIXED | ({"tie_word_embeddings": True} if head == "masked_language" else {})).items():
        if config.get(key, value) != value:
            raise ModelError(f"{name} has {key} = {config[key]!r} in its config.json. Only {value!r} is supported.")


def _own_classes(checkpoint: Checkpoint) -> int:
    if _CLASSIFIER not in (checkpoint.config.get("architectures") or []):
        raise ModelError(f"{checkpoint.name} has no classifier of its own. Pass classes=N for a new one, and train it.")
    return len(checkpoint.config.get("id2label") or ()) or checkpoint.config.get("num_labels") or 2
