"""The SavedModel beside CTranslate2, and beside the tutorials' loop, which runs the whole model for each token."""

import time
from collections.abc import Callable

import tensorflow as tf

import keras_transformer as kt
from benchmarks.translate.models import Exports
from benchmarks.translate.tables import share_equal
from benchmarks.translate.worker import Worker
from keras_transformer.base.cores import usable_cores
from keras_transformer.runtime.limits import SPARE_TOKENS

HEADER = ("the other", "speed ratio", "sentences/s", "same output")
BATCH = 32
_PEER = "CTranslate2 in int8, the same batches shared among the cores"


def compare_saved_model(exports: Exports, sentences: list[str]) -> tuple[float, list[list[str]]]:
    """Return the ratio to the faster way of running the loop, and a row for each contender."""
    translator, folder = exports.translator, exports.folder / "saved_model"
    kt.export.saved_model(translator, folder, beam=1, overwrite=True)
    model, loop = tf.saved_model.load(str(folder)), _uncached_loop(translator)
    contenders: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
        "ours": lambda text: model.signatures["serving_default"](text=text)["translation"],
        "uncached loop, one sentence at a time as in the tutorials": lambda text: tf.concat(
            [loop(one[None]) for one in text], 0
        ),
        f"uncached loop, batches of {BATCH}": loop,
    }
    seconds, outputs = dict.fromkeys(contenders, 0.0), {name: [] for name in contenders}
    for translate in contenders.values():
        translate(tf.constant(["\n".join(sentences[:2])]))  # Like a server's warm-up, it reaches the text stage.
        translate(tf.constant(sentences[:2]))
    engine = exports.peer("int8", 1, workers=usable_cores(), batch=BATCH // usable_cores() or 1)
    with Worker(engine, sentences[0]) as peer:
        for first in range(0, len(sentences), BATCH):
            peer.run([batch := sentences[first : first + BATCH]])
            for name, translate in contenders.items():
                start = time.perf_counter()
                outputs[name] += [text.decode() for text in translate(tf.constant(batch)).numpy()]
                seconds[name] += time.perf_counter() - start

    ours, count = seconds.pop("ours"), len(sentences)
    ratio = min(seconds.values()) / ours
    seconds[_PEER], outputs[_PEER] = sum(peer.seconds), peer.translations
    rows = [
        [
            name,
            f"{theirs / ours:.3g}",
            f"{count / ours:.0f} / {count / theirs:.0f}",
            share_equal(outputs["ours"], outputs[name]),
        ]
        for name, theirs in seconds.items()
    ]
    return ratio, rows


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
