"""The one check of a stored format's version."""

from keras_transformer.errors import KerasTransformerError, ModelError


def check_format_version(
    what: str, found: object, newest: int, error: type[KerasTransformerError] = ModelError
) -> None:
    """Refuse what a later release wrote. `what` starts the message, as in "The model".

    A version that is no whole number raises TypeError, which each reader reports as damage.
    """
    if not isinstance(found, int):
        raise TypeError(f"its format version is {found!r}")
    if found > newest:
        raise error(
            f"{what} has format version {found}, and this release reads up to {newest}. Upgrade keras-transformer-nmt."
        )
