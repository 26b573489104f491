"""Public names that are imported on first use, so that `--help` and TFLite translation never load TensorFlow."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from typing import Any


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

    def set_hook() -> None:
        import wrapt

        wrapt.register_post_import_hook(register, "keras")

    if "keras" in sys.modules:
        set_hook()
    else:
        sys.meta_path.insert(0, _BeforeImport("keras", set_hook))


class _BeforeImport:
    """Calls `action` when a module is first looked for. Importing wrapt any earlier would delay every command."""

    def __init__(self, module: str, action: Callable[[], None]) -> None:
        self._module, self._action = module, action

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != self._module:
            return None
        sys.meta_path.remove(self)
        self._action()
        return importlib.util.find_spec(name)
