"""The errors that a user's mistake raises. Each message says what was found, where, and what to do."""


class KerasTransformerError(Exception):
    """Base of every error that the command line prints without a traceback."""


class DataError(KerasTransformerError, ValueError):
    """A corpus or a text cannot be read or used."""


class SettingsError(KerasTransformerError, ValueError):
    """A setting or an argument is unknown or out of range."""


class ModelError(KerasTransformerError):
    """A model cannot be loaded, saved or exported."""


class TrainingError(KerasTransformerError):
    """A training run cannot start or go on."""
