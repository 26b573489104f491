"""The errors that a user's mistake raises. Each message says what was found, where, and what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class KerasTransformerError(Exception):
    """Base of every error that the command line prints without a traceback."""


class DataError(KerasTransformerError, ValueError):
    """A corpus or a text cannot be read or used."""


class SettingsError(KerasTransformerError, ValueError):
    """A setting or an argument is unknown or out of range."""


class NoRoomError(SettingsError):
    """A model or a search needs more memory than this process can get."""


class ModelError(KerasTransformerError):
    """A model cannot be loaded, saved or exported."""

    @classmethod
    def damaged(cls, path: object, error: Exception) -> "ModelError":
        cause = first_line(error).removesuffix(".")
        return cls(f"{path} is damaged or is not one of our translators ({cause}). Copy or make it again.")


class UnknownObjectError(ModelError):
    """A model needs classes or functions that this process has not registered with Keras."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"The model needs {', '.join(names)}, and loading runs no code from a file. Name the module that "
            "registers your classes and functions with --import MODULE. In Python, import it first."
        )


class TrainingError(KerasTransformerError):
    """A training run cannot start or go on."""


class TrainingInterrupted(KerasTransformerError):
    """A signal stopped training, after a checkpoint was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def first_line(error: BaseException) -> str:
    """Return the start of another library's message, to quote it in one of ours."""
    # Keras puts the call that failed first, and then the cause in bold.
    text = in_bold[1] if (in_bold := re.search("\x1b\\[1m(.+?)\x1b\\[0m", str(error), re.DOTALL)) else str(error)
    return (text.strip().splitlines() or [type(error).__name__])[0][:200]


def root_cause(error: BaseException) -> BaseException:
    """Keras wraps an error in one that says only which class it was building."""
    while (inner := error.__cause__ or error.__context__) is not None:
        error = inner
    return error


@contextmanager
def reading_model(path: object) -> Iterator[None]:
    """Name the path in our own errors, and report any other as damage: each library has its own ways to fail."""
    try:
        yield
    except (ModelError, NoRoomError) as error:
        raise ModelError(f"{path}: {error}") from error
    except (PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise ModelError.damaged(path, error) from error
