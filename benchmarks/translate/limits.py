"""What the machine can do at best, and the work that a translation cannot avoid."""

import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from keras_transformer.base.cores import usable_cores
from keras_transformer.base.quiet import native_output_hidden
from keras_transformer.export.litert.flatbuffer import Flatbuffer
from keras_transformer.export.litert.passes.int8 import quantize_weights
from keras_transformer.translator.translator import Translator

_ROWS, _WIDTH, _REPEATS = 512, 2048, 15
_MORE_THAN_ANY_CACHE = 2**30


class Work(NamedTuple):
    """The matmuls with weights, for sentences with no padding. In int8 a weight is a byte."""

    sentences: int
    source_tokens: int
    target_tokens: int
    source_weights: int
    """Those that a source token meets."""
    target_weights: int

    @classmethod
    def of(cls, translator: Translator, sentences: list[str], translations: list[str]) -> "Work":
        config, (source, target) = translator.model.config, translator.tokenizers
        square, feed_forward = config.width**2, (3 if config.gated else 2) * config.width * config.inner_width
        return cls(
            len(sentences),
            sum(len(source.encode(text)) + 1 for text in sentences),
            sum(len(target.segment(text)) + 1 for text in translations),
            config.encoder_layers * (4 * square + feed_forward) + config.decoder_layers * 2 * square,
            config.decoder_layers * (6 * square + feed_forward) + target.vocabulary_size * config.width,
        )

    def operations(self, beam: int) -> int:
        return 2 * (self.source_tokens * self.source_weights + beam * self.target_tokens * self.target_weights)

    def bytes_read_one_by_one(self) -> int:
        """The encoder's weights are read once for a sentence, and the decoder's once for each step."""
        return self.sentences * self.source_weights + self.target_tokens * self.target_weights


@functools.cache
def int8_matmul_rate() -> float:
    """Operations a second in one large matmul of LiteRT's on each core."""
    weights = np.random.default_rng(0).normal(size=(_WIDTH, _WIDTH)).astype(np.float32)
    matmul = tf.function(lambda rows: tf.matmul(rows, weights), [tf.TensorSpec([_ROWS, _WIDTH])], autograph=False)
    with native_output_hidden():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([matmul.get_concrete_function()], tf.Module())
        file = Flatbuffer(converter.convert())
        quantize_weights(file, embedding_shapes=())
        runners = [Interpreter(model_content=file.to_bytes()).get_signature_runner() for _ in range(usable_cores())]
    with ThreadPoolExecutor(len(runners)) as pool:
        seconds = _best_seconds(lambda: list(pool.map(lambda run: run(rows=weights[:_ROWS]), runners)))
    return len(runners) * 2 * _ROWS * _WIDTH**2 / seconds


@functools.cache
def memory_bandwidth() -> float:
    """Bytes a second that one thread reads from main memory."""
    return _MORE_THAN_ANY_CACHE / _best_seconds(np.ones(_MORE_THAN_ANY_CACHE, np.uint8).max)


def _best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
