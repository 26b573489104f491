"""The choice of a multilingual model's target language, by a tag such as `>>fra<<` before the source sentence."""

import dataclasses
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from keras_transformer.errors import SettingsError
from keras_transformer.text.sentences import split_sentences
from keras_transformer.text.stage.patterns import CODE_CHARACTER, LONGEST_CODE

SEVERAL_LANGUAGES = "mul"  # ISO 639's code, for the target of a model whose language is not chosen yet.
TAG_PATTERN = f">>({CODE_CHARACTER}{{1,{LONGEST_CODE}}})<<"
_TAG = re.compile(TAG_PATTERN)
_SPACED_TAG = re.compile(rf"\s*{TAG_PATTERN}")


def tag(code: str | None) -> str:
    return f">>{code}<<" if code else ""


def check_one_prompt(target_language: str | None, prompt: str | None) -> None:
    if target_language is not None and prompt is not None:
        raise SettingsError("A target language chooses the prompt. Give the language or the prompt, not both.")


@dataclass(frozen=True)
class TargetLanguages:
    """The codes that a model has tags for, and the one for a text with no tag. Without choices, a tag is text."""

    choices: tuple[str, ...] = ()
    default: str | None = None
    has_other_prompt: bool = False
    """Whether a text with no tag gets a stored prompt, perhaps an empty one, that is no language's."""

    def __post_init__(self) -> None:
        if self.default is not None and self.default not in self.choices:
            raise SettingsError(f"{self._unknown(self.default)}.")

    @classmethod
    def among(cls, pieces: Iterable[str], default: str | None = None) -> Self:
        return cls(tuple(sorted(match[1] for match in map(_TAG.fullmatch, pieces) if match)), default)

    def choose(self, code: str) -> Self:
        return dataclasses.replace(self, default=code)

    @property
    def required(self) -> bool:
        """Whether the model needs a tag on every sentence."""
        return len(self.choices) > 1 and not self.has_other_prompt

    @property
    def undecided(self) -> bool:
        """Whether every text has to bring its own tag."""
        return self.required and self.default is None

    def split(self, text: str) -> tuple[str | None, str]:
        """Return the code that holds for a text, which may be none of the choices, and the text without its tag."""
        match = _TAG.match(text) if self.choices else None
        return (match[1], text[match.end() :]) if match else (self.default, text)

    def tagged(self, text: str) -> str:
        """Write the default's tag before a text that has none."""
        code, text = self._leading(text, self.default)
        return tag(code) + text

    def sentences(self, text: str, split: bool = True) -> list[str]:
        """Split a text, and write before each sentence the last tag that started one, or else the default's.

        Without `split`, the whole text is one sentence.
        """
        if not split:
            return [self.tagged(text)] if text.strip() else []
        return [tag(code) + sentence for code, sentence in self._sentences(text)]

    def example(self, text: str, number: int = 0) -> str:
        """Give a text a language if it must have one: each number the next of the choices."""
        return self.choose(self.choices[number % len(self.choices)]).tagged(text) if self.undecided else text

    def fault(self, text: str, split: bool = True) -> str | None:
        """Say what to do, if a sentence of a text lacks a language or has one that the model does not know."""
        if not self.choices:
            return None
        code, rest = self._leading(text, self.default)
        # A corpus comes through here line by line, so only a text that may have another tag is split.
        parts = self._sentences(text) if split and ">>" in rest else [(code, rest)]
        allowed = self.choices if self.required else (*self.choices, None)
        wrong = [code for code, part in parts if code not in allowed and part.strip()]
        if not wrong:
            return None
        if wrong[0] is not None:
            return self._unknown(wrong[0])
        return (
            "The model needs a target language. Pass --target-language CODE or --prompt TEXT (in Python, use "
            ".into(CODE) or .with_prompt(TEXT)), "
            f"or start the text with a tag such as {tag(self.choices[0])}. The choices are: {', '.join(self.choices)}"
        )

    def ask(self, text: str) -> None:
        """Stop at a first text with no tag. If the choice was forgotten, every later text would be refused too."""
        if self.undecided and self._leading(text, None)[0] is None and (fault := self.fault(text)):
            raise SettingsError(f"{fault}.")

    def _leading(self, text: str, code: str | None) -> tuple[str | None, str]:
        """`split`, which the exports mirror, takes one tag at the first character. This also looks past white space."""
        start = 0
        while self.choices and (match := _SPACED_TAG.match(text, start)):
            code, start = match[1], match.end()
        return code, text[start:]

    def _sentences(self, text: str) -> list[tuple[str | None, str]]:
        code, text = self._leading(text, self.default)
        found = []
        for sentence in itertools.chain.from_iterable(map(split_sentences, text.splitlines())):
            code, rest = self._leading(sentence, code)
            if rest:
                found.append((code, rest.lstrip()))
        return found

    def _unknown(self, code: str) -> str:
        if not self.choices:
            return f'The model has no choice of target language, so "{code}" cannot be chosen. Leave it out'
        return f'The model has no target language "{code}". The choices are: {", ".join(self.choices)}'


NO_CHOICE = TargetLanguages()
