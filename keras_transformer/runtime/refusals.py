"""The words for the refusals that a status alone does not explain: each names its side, its limit and its unit."""

from collections.abc import Sequence

from keras_transformer.runtime.limits import max_bytes, utf8
from keras_transformer.runtime.results import Status


def too_many_bytes(sentences: Sequence[str], max_tokens: int, split: bool) -> str | None:
    """Say what to do if a source is over the limit in bytes, which applies before its tokens are counted."""
    what, advice = ("a sentence", "Split it") if split else ("the text", "Shorten it")
    excess = _excess_bytes(sentences, max_tokens)
    return excess and f"{what} {excess}. {advice}"


def target_fault(what: str, sentences: Sequence[str], status: Status, max_tokens: int | None) -> str:
    """Say why a prefix or a given translation was refused. `max_tokens` is None where it is not known."""
    if status == Status.INVALID:
        return f"{what} is not valid UTF-8. Convert it, or name its encoding"
    if max_tokens is None:
        return f"{what} is longer than the model's longest translation. Shorten it"
    if excess := _excess_bytes(sentences, max_tokens):
        return f"{what} {excess}. Shorten it"
    return f"{what} is longer than the {max_tokens} tokens of the model's longest translation. Shorten it"


def _excess_bytes(sentences: Sequence[str], max_tokens: int) -> str | None:
    size, limit = max((len(utf8(sentence)) for sentence in sentences), default=0), max_bytes(max_tokens)
    return f"is longer than the model's limit of {limit:,} bytes" if size > limit else None
