"""A guard for the private names of other libraries that we set or override. If renamed, they would fail in silence."""

from keras_transformer.errors import KerasTransformerError


def require_private_name(owner: object, name: str, library: str) -> None:
    if not hasattr(owner, name):
        raise KerasTransformerError(
            f"This release of {library} has no {name}, which we rely on. Install the release that "
            "keras-transformer-nmt asks for: `pip check` names it."
        )
