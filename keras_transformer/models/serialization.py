"""A model's layers, and its configuration as Keras stores it. All our use of Keras's private names for that is here."""

import warnings
from collections.abc import Iterator
from typing import Any

import keras

# Only inside this scope does an object that a model holds twice, such as a tied embedding, stay one object.
from keras.src.saving.serialization_lib import ObjectSharingScope


def all_layers(model: keras.layers.Layer) -> list[keras.layers.Layer]:
    """Return the model and the layers at every depth in it."""
    return model._flatten_layers()


def serialize(model: keras.Model) -> dict[str, Any]:
    """Return the model's class and configuration, without its optimizer and loss."""
    with ObjectSharingScope(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*`lambda`")  # Whether one may be stored is decided later.
        serialized = keras.saving.serialize_keras_object(model)
    for entry in list(nested_dicts(serialized)):
        entry.pop("compile_config", None)
    return serialized


def deserialize(serialized: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> keras.Model:
    """Build a model from the result of `serialize`. That is from this process and no file, so a lambda may be in it."""
    with ObjectSharingScope():
        return keras.saving.deserialize_keras_object(serialized, custom_objects, safe_mode=False)


def nested_dicts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nested_dicts(item)


def users_names(serialized: Any) -> list[str]:
    """Return the classes and functions in a configuration that are neither Keras's nor ours."""
    names = []
    for entry in nested_dicts(serialized):
        if entry.get("class_name") == "__lambda__":
            names.append("a lambda")
        elif {"module", "class_name", "config"} <= entry.keys() and str(entry["module"]).split(".")[0] != "keras":
            names.append(str(entry["config"] if entry["class_name"] == "function" else entry.get("registered_name")))
    return [name for name in dict.fromkeys(names) if not name.startswith("keras_transformer>")]


def unregistered_names(serialized: Any) -> list[str]:
    return [name for name in users_names(serialized) if keras.saving.get_registered_object(name) is None]
