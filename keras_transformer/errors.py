"""The errors that a user's mistake raises. Each message says what was found, where, and what to do."""


class KerasTransformerError(Exception):
    """Base of every error that the command line prints without a traceback."""


class DataError(KerasTransformerError, ValueError):
    """A corpus or a text cannot be read or used."""


class SettingsError(KerasTransformerError, ValueError):
    """A setting or an argument is unknown or out of range."""


class ModelError(KerasTransformerError):
    """A model cannot be loaded, saved or exported."""

    @classmethod
    def damaged(cls, path: object, error: Exception) -> "ModelError":
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        return cls(f"{path} is damaged or is not one of our translators ({cause}). Copy or make it again.")


class TrainingError(KerasTransformerError):
    """A training run cannot start or go on."""


class TrainingInterrupted(KerasTransformerError):
    """A signal stopped training, after a checkpoint was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number
