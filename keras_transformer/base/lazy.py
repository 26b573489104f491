"""Public names that are imported on first use, so that `--help` and TFLite translation never load TensorFlow."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

import wrapt


def lazy_attributes(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module `__getattr__` that takes each name from its module in `package`. "" marks a submodule."""

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if not modules[name]:
            return importlib.import_module(f"{package}.{name}")
        return getattr(importlib.import_module(f"{package}.{modules[name]}"), name)

    return get


class _StandIn:
    """Holds a class's place in Keras's registry until a saved file asks for it."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def from_config(self, config: dict[str, Any]) -> Any:
        return getattr(importlib.import_module(self._module), self._name).from_config(config)


def register_with_keras(package: str, classes: Mapping[str, str]) -> None:
    """Make `keras.saving.load_model` find the classes (name: module), whenever Keras is imported.

    Importing them from the hook would be circular when one of their own modules is what imports Keras. So the
    hook registers stand-ins, which the real classes replace as they are imported.
    """

    def register(keras: Any) -> None:
        registry = keras.saving.get_custom_objects()
        for name, module in classes.items():
            registry.setdefault(f"{package}>{name}", _StandIn(f"{package}.{module}", name))

    wrapt.register_post_import_hook(register, "keras")
