"""The SavedModel beside the tutorials' loop, which runs the whole model again for each token."""

import time
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

import keras_transformer as kt
from benchmarks.translate.tables import share_equal
from keras_transformer.runtime.limits import SPARE_TOKENS

HEADER = ("the uncached loop takes", "speed ratio", "sentences/s", "same output")
BATCH = 32


def compare_saved_model(translator: kt.Translator, sentences: list[str], folder: Path) -> tuple[float, list[list[str]]]:
    """Return the ratio to the faster way of running the loop, and a row for each way."""
    kt.export.saved_model(translator, folder, beam=1, overwrite=True)
    model, loop = tf.saved_model.load(str(folder)), _uncached_loop(translator)
    contenders: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
        "ours": lambda text: model.signatures["serving_default"](text=text)["translation"],
        "one sentence, as in the tutorials": lambda text: tf.concat([loop(one[None]) for one in text], 0),
        f"batches of {BATCH}": loop,
    }
    seconds, outputs = dict.fromkeys(contenders, 0.0), {name: [] for name in contenders}
    for translate in contenders.values():
        translate(tf.constant(sentences[:2]))
    for first in range(0, len(sentences), BATCH):
        for name, translate in contenders.items():
            start = time.perf_counter()
            outputs[name] += translate(tf.constant(sentences[first : first + BATCH])).numpy().tolist()
            seconds[name] += time.perf_counter() - start

    ours, count = seconds.pop("ours"), len(sentences)
    rows = [
        [
            name,
            f"{theirs / ours:.1f}",
            f"{count / ours:.0f} / {count / theirs:.0f}",
            share_equal(outputs["ours"], outputs[name]),
        ]
        for name, theirs in seconds.items()
    ]
    return min(seconds.values()) / ours, rows


def _uncached_loop(translator: kt.Translator) -> Callable[[tf.Tensor], tf.Tensor]:
    source, target = translator.tokenizers

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def translate(text: tf.Tensor) -> tf.Tensor:
        pieces, batch = source.tokenize(text), tf.size(text)
        ids = tf.concat([pieces, tf.fill([batch, 1], source.end_id)], 1).to_tensor(source.pad_id)
        limit = translator.length_ratio * tf.cast(pieces.row_lengths(), tf.int32) + SPARE_TOKENS

        def step(output: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            logits = translator.model({"source": ids, "target": output})[:, -1]
            tokens = tf.where(done, target.pad_id, tf.argmax(logits, 1, output_type=tf.int32))
            done |= (tokens == target.end_id) | (tf.shape(output)[1] >= limit)
            return tf.concat([output, tokens[:, None]], 1), done

        output, _ = tf.while_loop(
            lambda _, done: ~tf.reduce_all(done),
            step,
            (tf.fill([batch, 1], target.start_id), tf.zeros([batch], tf.bool)),
            shape_invariants=(tf.TensorShape([None, None]), tf.TensorShape([None])),
        )
        return target.detokenize(tf.RaggedTensor.from_tensor(output))

    return translate
