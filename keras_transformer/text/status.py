"""What became of a text."""

from enum import IntEnum


class Status(IntEnum):
    """What became of a text. After TOO_LONG and INVALID the translation is empty."""

    OK = 0
    TOO_LONG = 1
    INVALID = 2
    REACHED_LIMIT = 3

    @property
    def refused(self) -> bool:
        return self in (Status.TOO_LONG, Status.INVALID)

    def explain(self, max_length: int, done: str = "translated", fault: str | None = None, split: bool = True) -> str:
        """`fault` is what `TargetLanguages` finds wrong with the text."""
        if self == Status.INVALID and fault:
            return f"not {done}. {fault}"
        what, advice = ("a sentence", "Split it") if split else ("the text", "Shorten it")
        return {
            Status.OK: done,
            Status.TOO_LONG: f"not {done}: {what} is longer than the model's {max_length} tokens. {advice}",
            Status.INVALID: f"not {done}: it is not valid UTF-8. Convert it, or name its encoding",
            Status.REACHED_LIMIT: "the translation reached the length limit and may be incomplete",
        }[self]
