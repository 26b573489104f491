"""How long a sentence may be, and the one rule by which Python and both exports refuse one."""

from collections.abc import Callable
from typing import Any

from keras_transformer.runtime.results import Status

# A translation may have `length_ratio` tokens for each token of its source, and this many more.
SPARE_TOKENS = 16
# More bytes than this for each token of the limit are refused before they are tokenised, which bounds the work.
BYTES_PER_TOKEN = 32
_PARAGRAPH_BYTES = 65_536


def max_bytes(max_tokens: int) -> int:
    """Return the most bytes in one sentence."""
    return BYTES_PER_TOKEN * max_tokens


def max_text_bytes(max_tokens: int, split: bool) -> int:
    """Return the most bytes in a text that an app gives an export."""
    return max(_PARAGRAPH_BYTES if split else 0, max_bytes(max_tokens))


def utf8(text: str) -> bytes:
    """Lone surrogates stand for bytes that could not be read. They stay invalid, for the model to refuse."""
    return text.encode("utf-8", "surrogatepass")


def default_max_length(source_tokens: Any, length_ratio: int) -> Any:
    """Return the most tokens of a translation, for a number or a tensor of source tokens."""
    return length_ratio * source_tokens + SPARE_TOKENS


def _choose(condition: bool, if_true: int, if_false: int) -> int:
    return if_true if condition else if_false


def refusal(
    max_tokens: int,
    *,
    size: Any = None,
    is_valid: Any = None,
    tokens: Any,
    has_language: Any = None,
    where: Callable[[Any, Any, Any], Any] = _choose,
) -> Any:
    """Return a sentence's status before it is searched. The first fault decides, in the order of the arguments.

    `size` is in bytes, and a fact that is None is not checked. With `where=tf.where`, the facts are tensors.
    """
    too_long, invalid, status = int(Status.TOO_LONG), int(Status.INVALID), int(Status.OK)
    if has_language is not None:
        status = where(has_language, status, invalid)
    status = where(tokens > max_tokens, too_long, status)
    if is_valid is not None:
        status = where(is_valid, status, invalid)
    return status if size is None else where(size > max_bytes(max_tokens), too_long, status)
