"""Call any Keras model from `{"source": ids, "target": ids}` to logits in one way, whatever its habits."""

import bisect
from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from keras_transformer.errors import ModelError, first_line
from keras_transformer.layers.registry import Tensor
from keras_transformer.models.serialization import all_layers
from keras_transformer.models.transformer import Transformer

SIDES = ("source", "target")
_WANTED = 'The model must take {"source": ids, "target": ids} and give logits [batch, target, vocabulary]'


class ModelAdapter:
    """A model may have inputs of a fixed length, or end in a softmax. A trial call finds that out, and builds it.

    Args:
        model: a Transformer, or any other model.
        pad_ids: the source's and the target's.
    """

    def __init__(self, model: keras.Model, pad_ids: tuple[int, int] = (0, 0)) -> None:
        if not isinstance(model, keras.Model):
            raise ModelError(f"The model must be a keras.Model, not a {type(model).__name__}.")
        self.model = model
        self._symbolic_inputs = _symbolic_inputs(model)
        self._gives_probabilities = False
        self.pad_ids = pad_ids
        if isinstance(model, Transformer):
            _refuse_replaced_parts(model)
            self.pad_ids = model.config.pad_id, model.config.pad_id
        self.vocabulary_size = model.target_embedding.vocabulary_size if self.has_only_our_layers else self._try_model()

    @cached_property
    def has_only_our_layers(self) -> bool:
        """Whether this is our Transformer with none of the user's classes in it, so that it needs no trial."""
        return isinstance(self.model, Transformer) and all(
            type(layer).__module__.startswith("keras_transformer.")
            or type(layer) in (keras.layers.Dense, keras.layers.InputLayer)
            for layer in all_layers(self.model)
        )

    def logits(self, source: Tensor, target: Tensor, training: bool = False) -> Tensor:
        """Return float32 [batch, target, vocabulary] for ids [batch, source] and [batch, target]."""
        inputs = {"source": self._padded("source", source), "target": self._padded("target", target)}
        if self._symbolic_inputs and not isinstance(self.model.input, dict):
            outputs = self.model([inputs[side] for side in self._symbolic_inputs], training=training)
        else:
            outputs = self.model(inputs, training=training)
        if self._fixed_length("target") is not None:
            outputs = outputs[:, : ops.shape(target)[1]]
        outputs = ops.cast(outputs, "float32")
        return ops.log(ops.maximum(outputs, np.finfo("float32").tiny)) if self._gives_probabilities else outputs

    def longest(self, side: str, wanted: int) -> int:
        """Return the most ids, up to `wanted`, that the model takes on this side. Learned positions set a limit."""
        if isinstance(self.model, Transformer) and self.model.config.positions == "learned":
            wanted = min(wanted, self.model.config.max_positions)
        if self.has_only_our_layers:
            return wanted

        def fails(length: int) -> bool:
            return not self.takes(side, self.trial_ids(1, length)[0].tolist())

        wanted = min(wanted, self._fixed_length(side) or wanted)
        return bisect.bisect_left(range(wanted), True, lo=2, key=fails) - 1 if fails(wanted) else wanted

    def takes(self, side: str, ids: list[int]) -> bool:
        """Tell whether the model runs with these ids on one side."""
        try:
            self.logits(*(ops.array([ids] if each == side else self.trial_ids(1, 2), "int32") for each in SIDES))
        except Exception as error:  # Each layer and backend has its own error for an id or a position that it lacks.
            if isinstance(error, MemoryError) or "Exhausted" in type(error).__name__:
                raise
            return False
        return True

    def trial_ids(self, batch: int, length: int) -> NDArray:
        """Return ids [batch, length] that any vocabulary has, with no padding. They are the same every time."""
        choices = [token for token in range(4) if token not in self.pad_ids]
        if isinstance(self.model, Transformer):
            smallest = min(self.model.source_embedding.vocabulary_size, self.model.target_embedding.vocabulary_size)
            choices = [token for token in range(min(smallest, 100)) if token not in self.pad_ids]
        return np.random.default_rng([batch, length]).choice(choices, (batch, length)).astype("int32")

    def _fixed_length(self, side: str) -> int | None:
        return self._symbolic_inputs[side].shape[1] if self._symbolic_inputs else None

    def _padded(self, side: str, ids: Tensor) -> Tensor:
        if (length := self._fixed_length(side)) is None:
            return ids
        padding = ops.full((ops.shape(ids)[0], length - ops.shape(ids)[1]), self.pad_ids[SIDES.index(side)], "int32")
        return ops.reshape(ops.concatenate([ops.cast(ids, "int32"), padding], axis=1), (-1, length))

    def _try_model(self) -> int:
        """Check the model's outputs, and return their last size."""
        source, target = np.repeat(self.trial_ids(1, 2), 2, axis=0), np.repeat(self.trial_ids(1, 3), 2, axis=0)
        target[1, -1] = next(token for token in range(4) if token not in (*self.pad_ids, target[0, -1]))
        try:
            outputs = ops.convert_to_numpy(self.logits(ops.array(source), ops.array(target)))
        except Exception as error:
            raise ModelError(f"{_WANTED}, but such a call fails ({first_line(error)}).") from error
        if outputs.ndim != 3 or outputs.shape[:2] != target.shape:
            raise ModelError(f"{_WANTED}, but for a target of the shape [2, 3] it gives {list(outputs.shape)}.")
        if np.abs(outputs[0, :-1] - outputs[1, :-1]).max() > 1e-4 * np.abs(outputs).max():
            raise ModelError(
                "The model's output at a position depends on later target tokens, which a search does not have yet. "
                "Give its decoder's self-attention a causal mask, and let no other layer look ahead in the target."
            )
        self._gives_probabilities = bool(outputs.min() >= 0 and np.allclose(outputs.sum(axis=-1), 1, atol=0.02))
        return outputs.shape[-1]


def _refuse_replaced_parts(model: Transformer) -> None:
    """The functional graph would go on with the old part, and the cached step and `Trainer` would take the new one."""
    for name in ("source_embedding", "target_embedding", "encoder", "decoder", "projection"):
        if type(model).call is Transformer.call and getattr(model, name) not in model.layers:
            raise ModelError(
                f"The model's {name} was replaced after the model was built, which does not change what it computes. "
                "Pass attention_layer, feed_forward_layer or norm_layer, or build a functional model of your own."
            )


def _symbolic_inputs(model: keras.Model) -> dict[str, Any]:
    """Return a functional model's inputs by name, in its own order, or nothing for a subclassed model."""
    if not getattr(model, "inputs", None):
        return {}
    inputs = model.input if isinstance(model.input, dict) else {tensor.name: tensor for tensor in model.inputs}
    if sorted(inputs) != sorted(SIDES):
        raise ModelError(
            f"{_WANTED}, but its inputs are {', '.join(inputs)}. "
            'Wrap it: keras.Model({"source": source_input, "target": target_input}, model.output).'
        )
    return inputs
