"""How often Python looks for garbage."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_garbage_rarely() -> None:
    """The default is after 700 or 2,000 new objects. Importing TensorFlow and tracing make millions, which stay."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
