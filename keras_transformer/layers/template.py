"""A user's layer as the pattern for the copies that blocks make of it, each with weights of its own."""

import copy
from typing import Any

import keras

from keras_transformer.errors import SettingsError
from keras_transformer.layers.registry import Shape


class LayerTemplate:
    """Holds a layer's class and configuration. Keras would count and save the layer itself as part of its holder."""

    def __init__(self, layer: keras.layers.Layer) -> None:
        serialized = keras.saving.serialize_keras_object(layer)
        self._class = type(layer)
        self._serialized = {key: serialized[key] for key in ("module", "class_name", "config", "registered_name")}

    @classmethod
    def of(cls, argument: str, given: Any) -> "LayerTemplate | None":
        """Take a layer, a template, the result of `serialize`, or None."""
        if given is None or isinstance(given, LayerTemplate):
            return given
        if isinstance(given, dict):
            given = keras.saving.deserialize_keras_object(given)
        if not isinstance(given, keras.layers.Layer):
            raise SettingsError(f"{argument} must be a Keras layer, such as MyLayer(), not {given!r}.")
        return cls(given)

    def make(self, name: str, dtype: Any, *input_shapes: Shape) -> keras.layers.Layer:
        """Return a new layer, built for inputs of these shapes."""
        config = {**self.serialize()["config"], "name": name, "dtype": dtype.name}
        try:
            layer = self._class.from_config(config)
        except TypeError as error:
            raise SettingsError(
                f"Each block needs its own copy of {self._class.__name__}, which cannot be made from its get_config(). "
                "Let its __init__ pass **kwargs on to Keras, and its get_config() return the other arguments."
            ) from error
        layer.supports_masking = True  # The block passes the Keras mask on by itself.
        layer(*(keras.KerasTensor((None, None, shape[-1]), dtype.compute_dtype) for shape in input_shapes))
        return layer

    def serialize(self) -> dict[str, Any]:
        return copy.deepcopy(self._serialized)
