"""Copy the very model that the user gave: its class, its own layers and its weights."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_transformer.errors import ModelError, first_line, root_cause
from keras_transformer.models.adapter import SIDES, ModelAdapter
from keras_transformer.models.serialization import all_layers, deserialize, nested_dicts, serialize, unregistered_names
from keras_transformer.models.transformer import Transformer

_HALF_PRECISIONS = ("float16", "bfloat16", "mixed_float16", "mixed_bfloat16")
# A subclass may differ from the stock class only on long inputs, so that comparison takes long ones.
_TRIAL_LENGTH, _LONG_TRIAL_LENGTH = 40, 600


def precision_of(model: keras.Model) -> str:
    """Return the name of the half-precision policy of any of the model's layers, or else "float32"."""
    names = (
        layer.dtype_policy.name
        for layer in all_layers(model)
        if layer is not model and not isinstance(layer, keras.layers.InputLayer)
    )
    return next((name for name in names if name in _HALF_PRECISIONS), "float32")


def float32_copy(adapter: ModelAdapter, *, storable: bool = False) -> keras.Model:
    """Return a float32 model with the same weights and no optimizer, after a trial shows that it computes the same.

    A `storable` copy has only classes that a file can name. Where the model's own class cannot be used, a subclass of
    Transformer becomes a Transformer, if that passes the trial.
    """
    model, faults = adapter.model, []
    classes = {} if storable else _classes_and_functions(model)
    descriptions: list[Callable[[Any], dict[str, Any]]] = [serialize]
    if isinstance(model, Transformer) and type(model) is not Transformer:
        descriptions.append(_as_stock_transformer)
    for describe in descriptions:
        try:
            serialized = describe(model)
            if storable and (names := unregistered_names(serialized)):
                faults.append(_unregistered(names))
                continue
            twin = _rebuild(serialized, model, classes, model.dtype_policy)
        except Exception as error:  # The user's `get_config` and `__init__` may fail in any way.
            cause = (
                "a class has no get_config" if isinstance(error, NotImplementedError) else first_line(root_cause(error))
            )
            faults.append(
                f"it cannot be built again from its configuration ({cause}). Let each of your classes "
                "pass **kwargs on to Keras, and return its other arguments from get_config()"
            )
            continue
        if _computes_alike(adapter, twin, _TRIAL_LENGTH if type(twin) is type(model) else _LONG_TRIAL_LENGTH):
            is_float32 = precision_of(model) == model.dtype_policy.name == "float32"
            return twin if is_float32 else _rebuild(_in_float32(serialized), model, classes, "float32")
        faults.append(
            "built again from its configuration, it gives other logits. Make every change to its layers in the "
            "__init__ of a registered subclass, and return that method's arguments from get_config()"
        )
    raise ModelError(f"The {type(model).__name__} cannot be {'saved' if storable else 'copied'}: {faults[0]}.")


def copy_for_training(model: Transformer, precision: str, dropouts: Mapping[str, float]) -> Transformer:
    """Return a loaded Transformer, or subclass of it, with the same weights at this precision and these rates."""
    serialized = serialize(model)
    serialized["config"]["dtype"] = precision
    serialized["config"].get("config", {}).update(dropouts)
    return _rebuild(serialized, model, {}, precision)


def _classes_and_functions(model: keras.Model) -> dict[str, Any]:
    """Return what the model is made of, by name, for a copy that does not go through a file."""
    parts = [part for layer in all_layers(model) for part in (type(layer), *vars(layer).values())]
    return {
        part.__name__: part
        for part in parts
        if (inspect.isclass(part) or inspect.isfunction(part)) and not part.__module__.startswith("keras.")
    }


def _as_stock_transformer(model: Transformer) -> dict[str, Any]:
    name, config = keras.saving.get_registered_name(Transformer), Transformer.get_config(model)
    return {"module": Transformer.__module__, "class_name": "Transformer", "config": config, "registered_name": name}


def _unregistered(names: list[str]) -> str:
    return (
        f"a file could not be loaded, since Keras does not know {', '.join(names)}. Put "
        "@keras.saving.register_keras_serializable() above each of your classes and functions, and use no lambda"
    )


def _rebuild(serialized: dict[str, Any], model: keras.Model, classes: dict[str, Any], policy: Any) -> Any:
    with default_policy(policy):
        twin = deserialize(copy.deepcopy(serialized), classes)
    if not twin.built or len(twin.weights) != len(model.weights):
        ModelAdapter(twin)  # Its trial call builds a subclassed model.
    if len(twin.weights) != len(model.weights):
        raise ValueError(
            f"that has {len(twin.weights)} weights in place of {len(model.weights)}, as when nested models share a "
            "layer or weights are added later"
        )
    twin.set_weights(model.get_weights())
    return twin


@contextmanager
def default_policy(policy: Any) -> Iterator[None]:
    """A layer that a subclass makes with no `dtype` takes Keras's global policy."""
    earlier = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(earlier)


def _in_float32(serialized: dict[str, Any]) -> dict[str, Any]:
    serialized = copy.deepcopy(serialized)
    for entry in nested_dicts(serialized):
        if entry.get("dtype") in _HALF_PRECISIONS:
            entry["dtype"] = "float32"
        elif entry.get("class_name") == "DTypePolicy" and entry["config"]["name"] in _HALF_PRECISIONS:
            entry["config"]["name"] = "float32"
    return serialized


def _computes_alike(adapter: ModelAdapter, twin: keras.Model, length: int) -> bool:
    source, target = (adapter.trial_ids(2, adapter.longest(side, length)) for side in SIDES)
    source[1, -1], target[1, -1] = adapter.pad_ids  # So that the masks take part.
    expected, found = (
        ops.convert_to_numpy(each.logits(source, target)) for each in (adapter, ModelAdapter(twin, adapter.pad_ids))
    )
    return expected.shape == found.shape and np.allclose(found, expected, rtol=1e-5, atol=1e-5, equal_nan=True)
