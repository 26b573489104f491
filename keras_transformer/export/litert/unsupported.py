"""Say which of a user's layers cannot go into TFLite, and what to use."""

import re
from collections.abc import Mapping

import keras

from keras_transformer.errors import ModelError, first_line
from keras_transformer.models.serialization import all_layers

_ALTERNATIVES = {
    **dict.fromkeys(("Erf", "Erfc"), 'tanh in its place, as the activation "gelu_tanh" does'),
    "Einsum": "matmul, transpose and reshape",
    "Cumprod": "exp(cumsum(log(x)))",
}
_ADVICE = "Write it with operations that TFLite has, such as matmul, softmax, exp, tanh and where"
_OTHERWISE = "or export a SavedModel, which takes any TensorFlow operation."


def explain_operators(operators: Mapping[str, str], model: keras.Model) -> ModelError:
    """`operators` maps each TensorFlow operation that has no builtin to the name of a tensor that it computes."""
    name, tensor = next(iter(operators.items()))
    advice = f"Use {_ALTERNATIVES[name]}" if name in _ALTERNATIVES else _ADVICE
    return ModelError(
        f"{_layer_in(tensor, model)} uses {name}, for which TFLite has no builtin operator. {advice}, {_OTHERWISE}"
    )


def explain_failure(error: Exception, model: keras.Model) -> ModelError:
    """The converter's message has the operation's name, which starts with those of the layers around it."""
    reasons = re.findall(r"error: (?:loc\(.*\): )?(.*)", str(error))
    reason = reasons[0][:200] if reasons else first_line(error)
    return ModelError(
        f"{_layer_in(str(error), model)} cannot be converted to TFLite ({reason}). {_ADVICE}, {_OTHERWISE}"
    )


def _layer_in(text: str, model: keras.Model) -> str:
    """Name the innermost layer in the first path, such as `while/model_1/decoder_1/dense_2_1/MatMul`, that has one."""
    layers = {layer.name: layer for layer in all_layers(model) if layer is not model}
    for path in re.findall(r"[\w.-]+(?:/[\w.-]+)+", text):
        # TensorFlow adds a number to a name that the graph has already.
        names = [
            re.sub(r"_\d+$", "", part) if re.sub(r"_\d+$", "", part) in layers else part for part in path.split("/")
        ]
        if names := [name for name in names[:-1] if name in layers]:
            return f'The layer "{"/".join(names)}" ({type(layers[names[-1]]).__name__})'
    return "The model"
