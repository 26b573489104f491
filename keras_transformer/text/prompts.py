"""What a model reads before each source sentence: one stored prompt, or that of the language which a tag chooses."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from keras_transformer.errors import SettingsError
from keras_transformer.text.target_languages import TargetLanguages


@dataclass(frozen=True)
class Prompts:
    """The texts. A tokenizer turns them into a `PromptTable`."""

    by_language: tuple[tuple[str, str], ...] = ()
    """Each code with its prompt, such as Marian's `>>fra<<` or T5's `translate English to French: `."""
    stored: str | None = None
    """The prompt for a text with no tag. "" is none, and None leaves a multilingual model undecided."""

    @property
    def languages(self) -> TargetLanguages:
        default = next((code for code, text in self.by_language if text == self.stored), None)
        choices = tuple(code for code, _ in self.by_language)
        return TargetLanguages(choices, default, has_other_prompt=default is None and self.stored is not None)

    def with_prompt(self, prompt: str | None) -> Self:
        """Store another prompt. A language's tag, or its prompt with other spaces around it, stands for its prompt."""
        if prompt is None:
            return dataclasses.replace(self, stored=None)
        if not isinstance(prompt, str):
            raise SettingsError(f"The prompt must be text, not {prompt!r}.")
        code, rest = TargetLanguages(self.languages.choices).split(prompt.strip())
        if code is not None and rest:
            raise SettingsError(f"The prompt {prompt!r} has text after a language's tag. Give one or the other.")
        if code is not None:
            return self.into(code)
        same = (text for _, text in self.by_language if text.strip() == prompt.strip())
        return dataclasses.replace(self, stored=next(same, prompt))

    def into(self, code: str) -> Self:
        self.languages.choose(code)  # It refuses an unknown code.
        return dataclasses.replace(self, stored=dict(self.by_language)[code])


class PromptTable:
    """The prompts' ids, in the one form from which Python, the SavedModel and TFLite all take them.

    There is a row for each of the languages' `choices`, then `unknown_row` for any other tag, and `untagged_row`.
    """

    def __init__(self, prompts: Prompts, encode: Callable[[str], list[int]], unknown_id: int) -> None:
        self.languages = prompts.languages
        texts = dict(prompts.by_language)
        self.rows = [*map(encode, texts.values()), [unknown_id], encode(prompts.stored or "")]
        self.unknown_row, self.untagged_row = len(texts), len(texts) + 1
        self._row_of = {code: row for row, code in enumerate(texts)}

    def __bool__(self) -> bool:
        """Whether any text gets a prompt."""
        return bool(self.languages.choices or self.rows[self.untagged_row])

    def ids(self, code: str | None) -> list[int]:
        return self.rows[self.untagged_row if code is None else self._row_of.get(code, self.unknown_row)]

    def leading(self, ids: list[int]) -> list[int]:
        """Return the prompt with which the ids of a sentence start."""
        prompts = (row for number, row in enumerate(self.rows) if number != self.unknown_row)
        return max((row for row in prompts if ids[: len(row)] == row), key=len, default=[])

    def right_aligned(self) -> NDArray[np.int32]:
        """Return [rows, longest], with 0 before each shorter prompt."""
        longest = max(map(len, self.rows))
        return np.array([[0] * (longest - len(row)) + row for row in self.rows], np.int32)

    def has_language(self) -> NDArray[np.bool_]:
        """Return, for each row, whether a sentence that gets it may be translated."""
        return np.array([*[True] * self.unknown_row, False, not self.languages.undecided])
