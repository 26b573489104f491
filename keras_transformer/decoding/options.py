"""What a caller may ask of a search. Importing it does not import TensorFlow."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from keras_transformer.base.settings import check_fields, check_value, setting
from keras_transformer.errors import SettingsError

DEFAULT_BEAM = 4
_LONGEST = 10_000


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Sampling and constraints for a search. They change which translation is found, but never its score.

    Giving `temperature`, `top_k` or `top_p` draws each token at random, in that order of application.

    Args:
        min_length: the fewest tokens in the translation of a sentence.
        max_length: the most, in place of the model's own limit, which follows the source's length.
        no_repeat_ngram: no run of this many tokens occurs twice in the translation of a sentence.
        temperature: divides the logits. 1 samples from the model as it is, and less favours the likely tokens.
        top_k: sample among this many of the likeliest tokens.
        top_p: sample among the fewest likeliest tokens that have this much of the probability.
        seed: the same seed draws the same translations for the same list of texts. None draws new ones.
    """

    min_length: int = setting(1, least=1, below=_LONGEST)
    max_length: int | None = setting(None, least=1, below=_LONGEST)
    no_repeat_ngram: int | None = setting(None, least=1, below=_LONGEST)
    temperature: float | None = setting(None, least=0.001, below=1000)
    top_k: int | None = setting(None, least=1)
    top_p: float | None = None
    seed: int | None = setting(None, least=0)

    def __post_init__(self) -> None:
        check_fields(self)
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise SettingsError(f"top_p must be above 0 and at most 1, not {self.top_p}.")
        if self.max_length is not None and self.max_length < self.min_length:
            raise SettingsError(f"min_length ({self.min_length}) must be at most max_length ({self.max_length}).")
        if self.seed is not None and not self.samples:
            raise SettingsError("A seed is for sampling. Give a temperature, top_k or top_p too, or leave it out.")

    @property
    def samples(self) -> bool:
        return (self.temperature, self.top_k, self.top_p) != (None, None, None)

    def after(self, texts: int) -> Self:
        """Return the options for the rest of a list, so that searching it in parts draws as searching it whole."""
        return self if self.seed is None else dataclasses.replace(self, seed=self.seed + (texts << 64))


NO_OPTIONS = SearchOptions()


def choose_beam(beam: int | None, n_best: int = 1, options: SearchOptions = NO_OPTIONS) -> int:
    """Return the beam to search with, and refuse sizes that cannot be searched."""
    check_value("n_best", n_best, int, least=1, below=1001)
    if beam is None:
        return 1 if options.samples else max(DEFAULT_BEAM, n_best)
    check_value("beam", beam, int, least=1, below=1001)
    if options.samples and beam > 1:
        raise SettingsError(f"Sampling has no beam, so leave the beam of {beam} out. n_best draws several samples.")
    if n_best > beam and not options.samples:
        raise SettingsError(f"The {n_best} best translations need a beam of at least {n_best}, not {beam}.")
    return beam
