"""The fast path through `compile` and `fit`: the fused loss, normalised by the tokens of the whole update."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import keras
import tensorflow as tf

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.base.private_names import require_private_name
from keras_transformer.base.settings import check_value
from keras_transformer.errors import DataError
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.models.copies import precision_of
from keras_transformer.models.transformer import Transformer
from keras_transformer.training.lanes import count_lanes, dropout_seeds, shifted, through_one_function, without_grappler
from keras_transformer.training.loss import SmoothedCrossEntropy, fused_cross_entropy
from keras_transformer.training.process import apply_allocator_options

Batch = tuple[dict[str, tf.Tensor], tf.Tensor]


class Trainer(keras.Model):
    """Trains a model in place, on batches of `({"source": ids, "target": ids}, labels)`.

    The logs hold `loss`, the mean over the epoch's tokens so far, and `tokens`, their number. `save` and
    `save_weights` write the model, so `ModelCheckpoint` stores that. Under a `tf.distribute` strategy,
    create and compile the trainer in its scope.

    Args:
        model: a `Transformer`, or any other model that a `Translator` takes.
        label_smoothing: the share of each label's probability that is spread over the vocabulary.
        accumulate: split each batch into this many parts and add their gradients, to need less memory.
        clip_norm: scale the gradient of the whole update down to this norm where it is larger.
        pad_id: for a model that is no Transformer, the id that pads both sides.
    """

    def __init__(
        self,
        model: keras.Model,
        label_smoothing: float = 0.1,
        accumulate: int = 1,
        clip_norm: float | None = None,
        *,
        pad_id: int = 0,
    ) -> None:
        require_tensorflow("Trainer (unlike the Transformer's own compile and fit)")
        require_private_name(keras.Model, "_maybe_symbolic_build", "Keras")
        adapter = ModelAdapter(model, (pad_id, pad_id))
        super().__init__(name="trainer", dtype=precision_of(model))
        check_value("label_smoothing", label_smoothing, float, least=0, below=1)
        check_value("accumulate", accumulate, int, least=1)
        self.model = model
        self._adapter = adapter
        self._pad_id = adapter.pad_ids[1]
        self.label_smoothing = label_smoothing
        self.accumulate = accumulate
        self.clip_norm = clip_norm
        self.mean_loss = keras.metrics.Mean(name="loss")
        self._xla = False
        self.built = True

    def compile(self, optimizer: Any, *, jit_compile: bool = False, run_eagerly: bool = False) -> None:
        """Set the optimizer. XLA compiles once for each shape of batch, so use it with `fixed_shapes=True`."""
        # Only the gradients go to XLA: the exchange between devices has to stay outside.
        self._xla = jit_compile
        super().compile(optimizer, jit_compile=False, run_eagerly=run_eagerly)
        self.optimizer.build(self.model.trainable_variables)

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self.mean_loss]

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.model(inputs, training=training)

    def summed_loss(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Return the loss summed over the labels that are not padding."""
        if len(batch) != 2:
            raise DataError("Trainer takes batches of (inputs, labels). For sample weights, compile the model itself.")
        inputs, labels = batch
        inputs = {name: tf.cast(inputs[name], tf.int32) for name in ("source", "target")}
        labels = tf.cast(labels, tf.int32)
        if _ends_in_our_projection(self.model):
            loss = self._fused_loss(inputs, labels, training)
        else:
            logits = self._adapter.logits(inputs["source"], inputs["target"], training)
            losses = SmoothedCrossEntropy(self.label_smoothing).call(labels, logits)
            loss = tf.reduce_sum(tf.where(labels != self._pad_id, losses, 0.0))
        # Keras adds a regulariser's or `add_loss`'s term to the mean loss, which is once for each token of the sum.
        if penalties := [tf.reduce_sum(tf.cast(penalty, tf.float32)) for penalty in self.model.losses]:
            loss += tf.add_n(penalties) * self.count_tokens(batch)
        return loss

    def _fused_loss(self, inputs: dict[str, tf.Tensor], labels: tf.Tensor, training: bool) -> tf.Tensor:
        hidden = tf.reshape(self.model.hidden_states(inputs, training), [-1, self.model.config.width])
        labels = tf.reshape(labels, [-1])
        real = labels != self._pad_id
        if not self._xla:  # XLA needs shapes that do not depend on the data.
            hidden, labels, real = (tf.boolean_mask(tensor, real) for tensor in (hidden, labels, real))
        projection = self.model.projection
        table = tf.convert_to_tensor(projection.embedding.table)
        bias = tf.convert_to_tensor(projection.bias) if projection.use_bias else None
        losses = fused_cross_entropy(hidden, table, labels, self.label_smoothing, bias)
        return tf.reduce_sum(tf.where(real, losses, 0.0))

    def count_tokens(self, batch: Batch) -> tf.Tensor:
        return tf.reduce_sum(tf.cast(batch[1] != self._pad_id, tf.float32))

    def train_step(self, data: Batch) -> None:
        replicas = tf.distribute.get_replica_context()
        tokens = self.count_tokens(data)
        # The optimizer adds the replicas' gradients up, so each divides by the tokens of all.
        weight = self.optimizer.scale_loss(1 / tf.maximum(replicas.all_reduce("SUM", tokens), 1.0))
        with self._own_dropout(replicas):
            loss, *gradients = self._accumulated(data, weight)
        if self.clip_norm is not None:
            norm = tf.linalg.global_norm(replicas.all_reduce("SUM", gradients))
            factor = tf.minimum(1.0, self.optimizer.scale_loss(tf.constant(self.clip_norm, tf.float32)) / norm)
            gradients = [gradient * factor for gradient in gradients]
        self.optimizer.apply(gradients, self.model.trainable_variables)
        self.mean_loss.update_state(tf.math.divide_no_nan(loss, tokens), tokens)

    def test_step(self, data: Batch) -> None:
        tokens = self.count_tokens(data)
        self.mean_loss.update_state(tf.math.divide_no_nan(self.summed_loss(data), tokens), tokens)

    @contextmanager
    def _own_dropout(self, replicas: tf.distribute.ReplicaContext) -> Iterator[None]:
        """Shift this replica's seeds for a while. They are mirrored, so all replicas would drop the same values."""
        seeds = dropout_seeds(self.model) if replicas.num_replicas_in_sync > 1 else []
        number = tf.cast(replicas.replica_id_in_sync_group, tf.int32)
        for seed in seeds:
            seed.assign(shifted(seed, number))
        yield
        for seed in seeds:
            seed.assign(shifted(seed, -number))

    def _loss_and_gradients(self, batch: Batch, weight: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = self.summed_loss(batch, training=True)
        gradients = tape.gradient(
            loss, self.model.trainable_variables, output_gradients=weight, unconnected_gradients="zero"
        )
        # An embedding's gradient is sparse, and Adam is slower on that than on the dense one.
        return [loss, *map(tf.convert_to_tensor, gradients)]

    def _uses_lanes(self) -> bool:
        is_alone = self.distribute_strategy.num_replicas_in_sync == 1
        return is_alone and not self._xla and count_lanes() > 1

    def _in_lanes(self, batch: Batch, weight: tf.Tensor) -> list[tf.Tensor]:
        """Compute parts of the batch side by side. A small model's operations are too short to share among cores."""
        count, pad_id = count_lanes(), self._pad_id
        padding = [[0, -tf.shape(batch[1])[0] % count], [0, 0]]
        batch = tf.nest.map_structure(lambda ids: tf.pad(ids, padding, constant_values=pad_id), batch)
        parts = [_part(batch, number, count) for number in range(count)]
        if self._lanes_share_a_function():
            results = through_one_function(lambda part: self._loss_and_gradients(part, weight), parts, self.model)
        else:
            results = [self._loss_and_gradients(part, weight) for part in parts]
        return [tf.add_n(terms) for terms in zip(*results, strict=True)]

    def _lanes_share_a_function(self) -> bool:
        """A user's layer may keep statistics, and Keras cannot compute a regulariser in a stateless scope."""
        is_regularised = any(variable.regularizer for variable in self.model.trainable_variables)
        return self._uses_lanes() and self._adapter.has_only_our_layers and not (is_regularised or self.run_eagerly)

    def _accumulated(self, batch: Batch, weight: tf.Tensor) -> list[tf.Tensor]:
        compute = self._loss_and_gradients
        if self._xla:
            compute = tf.function(compute, jit_compile=True, autograph=False)
        elif self._uses_lanes():
            compute = self._in_lanes
        if self.accumulate == 1:
            return compute(batch, weight)

        def add_part(part: tf.Tensor, totals: list[tf.Tensor]) -> Any:
            terms = compute(_part(batch, part, self.accumulate), weight)
            return part + 1, [tf.ensure_shape(t + term, t.shape) for t, term in zip(totals, terms, strict=True)]

        parts = tf.minimum(self.accumulate, tf.shape(batch[1])[0])
        zeros = [tf.zeros([]), *(tf.zeros(variable.shape) for variable in self.model.trainable_variables)]
        return tf.while_loop(lambda part, _: part < parts, add_part, (0, zeros), parallel_iterations=1)[1]

    def make_train_function(self, force: bool = False) -> None:
        if force or getattr(self, "train_function", None) is None:
            self.train_function = self._on_replicas(self.train_step, count_tokens=True)

    def make_test_function(self, force: bool = False) -> None:
        if force or getattr(self, "test_function", None) is None:
            self.test_function = self._on_replicas(self.test_step, count_tokens=False)

    def _on_replicas(self, step: Callable[[Batch], None], count_tokens: bool) -> Callable[[Any], dict[str, tf.Tensor]]:
        """Stand in for Keras's step function, which traces again for new shapes and fails across machines.

        Under MultiWorkerMirroredStrategy Keras reduces scalar logs along an axis that they lack (keras#20585).
        Reading the metric outside the replicas sums it over all of them.
        """

        def run(batch: Batch) -> dict[str, tf.Tensor]:
            self.distribute_strategy.run(tf.autograph.experimental.do_not_convert(step), (batch,))
            total, tokens = (tf.identity(variable.value) for variable in (self.mean_loss.total, self.mean_loss.count))
            return {"loss": total / tf.maximum(tokens, 1.0), **({"tokens": tokens} if count_tokens else {})}

        traced: dict[str, Any] = {}
        graph_options = without_grappler if self._lanes_share_a_function() else nullcontext

        def function(iterator: Any) -> dict[str, tf.Tensor]:
            key = str(iterator.element_spec)
            if key not in traced:
                apply_allocator_options()
                traced[key] = tf.function(run, input_signature=[iterator.element_spec], autograph=False)
            batch = next(iterator)
            with graph_options():
                return (run if self.run_eagerly else traced[key])(batch)

        return function

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """All is built already, and Keras's trial batch is the other half of keras#20585."""

    def save(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        self.model.save(filepath, *args, **kwargs)

    def save_weights(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        with self._optimizer_on_model():
            self.model.save_weights(filepath, *args, **kwargs)

    def load_weights(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        with self._optimizer_on_model():
            self.model.load_weights(filepath, *args, **kwargs)

    @contextmanager
    def _optimizer_on_model(self) -> Iterator[None]:
        """Make the file that of the compiled model, so that `BackupAndRestore` keeps the optimizer's state."""
        own = getattr(self.model, "optimizer", None)
        self.model.optimizer = getattr(self, "optimizer", None)
        try:
            yield
        finally:
            self.model.optimizer = own


def _ends_in_our_projection(model: keras.Model) -> bool:
    """Tell whether the logits are our projection of `hidden_states`, which the fused loss relies on."""
    return isinstance(model, Transformer) and type(model).call is Transformer.call


def _part(batch: Batch, index: int | tf.Tensor, count: int) -> Batch:
    return tf.nest.map_structure(lambda rows: rows[index::count], batch)
