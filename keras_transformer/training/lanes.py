"""Lanes: parts of a batch that are computed side by side, each on one core, for a model with short operations."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from keras_transformer.base.cores import usable_cores
from keras_transformer.training.process import INTRA_OP_THREADS

# Each lane has its own copy of the gradients, and at this many only 256 tokens of a usual batch.
_MOST_LANES = 8


def count_lanes() -> int:
    """There are several only if `tune_process`, or the user, has given each operation one thread."""
    threads = tf.config.threading.get_intra_op_parallelism_threads() or os.environ.get(INTRA_OP_THREADS)
    if str(threads) != "1" or tf.config.list_logical_devices("GPU"):
        return 1
    return min(usable_cores(), _MOST_LANES)


def through_one_function(compute: Callable[[Any], Any], parts: Sequence[Any], model: keras.Model) -> list[Any]:
    """Return `compute(part)` for each part, with other dropout in each, from one traced copy of the model.

    That copy writes no variable, or TensorFlow would run the lanes in turn. So the model's only state may be its seeds.
    """
    seeds = dropout_seeds(model)

    @tf.function(autograph=False, experimental_attributes={"_noinline": True})
    def lane(part: Any, values: list[tf.Tensor]) -> Any:
        with keras.StatelessScope(list(zip(seeds, values, strict=True)), collect_losses=True) as scope:
            result = compute(part)
        return result, [scope.get_current_value(seed) for seed in seeds]

    results = [lane(part, [shifted(seed, number) for seed in seeds]) for number, part in enumerate(parts)]
    for seed, value in zip(seeds, results[0][1], strict=True):
        seed.assign(value)
    return [result for result, _ in results]


def dropout_seeds(model: keras.Model) -> list[keras.Variable]:
    return [variable for variable in model.non_trainable_variables if variable.name == "seed_generator_state"]


def shifted(seed: keras.Variable, number: int | tf.Tensor) -> tf.Tensor:
    """Return the seed for the lane or replica with this number."""
    return seed + tf.cast(tf.constant([1_000_003, 0]) * number, seed.dtype)


@contextmanager
def without_grappler() -> Iterator[None]:
    """TensorFlow's graph optimiser delays a small model's first step by seconds, and makes it no faster."""
    was_off = tf.config.optimizer.get_experimental_options().get("disable_meta_optimizer", False)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": was_off})
