"""Refuse a search that would not fit in memory, as a wide beam on a long sentence may not."""

import tensorflow as tf

from keras_transformer.base.memory import FLOAT_BYTES, require_memory
from keras_transformer.decoding.options import SearchOptions
from keras_transformer.translator.graph import TranslationGraph

# A step holds what it was given, what it has extended, and what it has put in the hypotheses' new order.
_COPIES = 3


def check_search_memory(
    graph: TranslationGraph, beam: int, source_tokens: int, prefix_tokens: int, options: SearchOptions
) -> None:
    """Raise NoRoomError unless the search for one such sentence fits. Batches shrink to one as the beam grows."""
    if tf.config.get_visible_devices("GPU"):
        return  # Its memory is not the machine's, and TensorFlow reports when it runs out.
    length = max(graph.default_max_length(source_tokens), prefix_tokens, options.min_length)
    if options.max_length is not None:
        # A generous limit costs little, since the model ends long before it. A wide search takes longer to give up.
        length = max(prefix_tokens, min(options.max_length, length + beam))
    logits = graph.adapter.vocabulary_size
    if graph.cached:
        config = graph.adapter.model.config
        keys_and_values = 2 * config.decoder_layers * config.key_width * length
        floats = keys_and_values + logits
    else:
        floats = logits * length
    require_memory(
        _COPIES * FLOAT_BYTES * beam * floats,
        f"A beam of {beam}, for a translation of up to {length:,} tokens,",
        "Use a smaller beam, or a lower --max-length.",
    )
