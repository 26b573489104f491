"""A model's layers, and its configuration as Keras stores it. All our use of Keras's private names for that is here."""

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
    with ObjectSharingScope():
        serialized = keras.saving.serialize_keras_object(model)
    for entry in list(nested_dicts(serialized)):
        entry.pop("compile_config", None)
    return serialized


def deserialize(serialized: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> keras.Model:
    with ObjectSharingScope():
        return keras.saving.deserialize_keras_object(serialized, custom_objects)


def nested_dicts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nested_dicts(item)


def unregistered_names(serialized: Any) -> list[str]:
    """Return the classes and functions in a configuration that are neither Keras's own nor registered with it."""
    names = []
    for entry in nested_dicts(serialized):
        if entry.get("class_name") == "__lambda__":
            names.append("a lambda")
        elif {"module", "class_name", "config"} <= entry.keys() and str(entry["module"]).split(".")[0] != "keras":
            name = entry["config"] if entry["class_name"] == "function" else entry.get("registered_name")
            if keras.saving.get_registered_object(name) is None:
                names.append(str(name))
    return list(dict.fromkeys(names))
