"""The devices and machines of a run, and the few things that they tell each other outside the gradient."""

import json
import os
from functools import cached_property
from typing import Any, Self

import numpy as np
import tensorflow as tf

from keras_transformer.errors import SettingsError
from keras_transformer.training.batching import Batches

_MESSAGE_WORDS = 2**23


class Cluster:
    """A `tf.distribute` strategy, seen from one process. Every process must make the same calls in the same order."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self.replicas = int(strategy.num_replicas_in_sync)
        self.alone = self.replicas == 1 or self.replicas == len(strategy.extended.worker_devices)
        self.is_chief = self.alone or bool(strategy.extended.should_checkpoint)

    @classmethod
    def detect(cls, cpu_devices: int = 1) -> Self:
        """Use the machines that TF_CONFIG names, or else all GPUs here. Call it before TensorFlow runs anything."""
        if cpu_devices > 1:
            logical = [tf.config.LogicalDeviceConfiguration()] * cpu_devices
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], logical)
        if _has_workers(os.environ.get("TF_CONFIG") or "{}"):
            return cls(tf.distribute.MultiWorkerMirroredStrategy())
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return cls(tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else tf.distribute.get_strategy())

    def any(self, flag: bool) -> bool:
        """Return whether the flag is set in any process."""
        return flag if self.alone else bool(self._sum(np.array([flag], np.int64))[0])

    def broadcast(self, message: bytes) -> bytes:
        """Return the chief's message, in every process."""
        if self.alone:
            return message
        size = int(self._sum(np.array([len(message) * self.is_chief], np.int64))[0])
        words = np.frombuffer((message if self.is_chief else b"").ljust(size + -size % 8, b"\0"), np.int64)
        parts = [self._sum(words[at : at + _MESSAGE_WORDS]) for at in range(0, len(words), _MESSAGE_WORDS)]
        return b"".join(part.tobytes() for part in parts)[:size]

    def distribute(self, batches: Batches, start: int) -> Any:
        """Return the batches from number `start`, with each one's rows dealt out among the replicas."""
        if self.replicas == 1:
            return batches.endless(start)

        def own_shards(context: tf.distribute.InputContext) -> tf.data.Dataset:
            each = self.replicas // context.num_input_pipelines
            first = context.input_pipeline_id * each
            return batches.endless(start, range(first, first + each), self.replicas)

        return self.strategy.distribute_datasets_from_function(own_shards)

    def _sum(self, words: np.ndarray) -> np.ndarray:
        """Add over the processes, each counted once."""
        return self.strategy.experimental_local_results(self._all_reduce(words))[0].numpy()

    @cached_property
    def _all_reduce(self) -> Any:
        local = len(self.strategy.extended.worker_devices)

        def add(words: tf.Tensor) -> tf.Tensor:
            context = tf.distribute.get_replica_context()
            return context.all_reduce("SUM", words * tf.cast(context.replica_id_in_sync_group % local == 0, tf.int64))

        signature = [tf.TensorSpec([None], tf.int64)]
        return tf.function(lambda words: self.strategy.run(add, (words,)), input_signature=signature, autograph=False)


def _has_workers(text: str) -> bool:
    try:
        config = json.loads(text)
        jobs = config.get("cluster", {})
        if set(jobs) - {"chief", "worker"}:
            raise ValueError(f"only chief and worker tasks are used, not {', '.join(sorted(jobs))}")
        if jobs and not 0 <= int(config["task"]["index"]) < len(jobs[config["task"]["type"]]):
            raise ValueError("the task is not in the cluster")
        return sum(map(len, jobs.values())) > 1
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        example = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
        raise SettingsError(f"TF_CONFIG cannot be used ({error!r}). It has the form {example}.") from error
