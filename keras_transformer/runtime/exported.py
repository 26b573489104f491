"""What it takes to translate with an export of either format."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions
from keras_transformer.errors import SettingsError
from keras_transformer.runtime.metadata import Metadata
from keras_transformer.runtime.results import Prefix, Request, Status, Translation, search_by_sentence


class Export(ABC):
    def __init__(self, path: Path, metadata: bytes) -> None:
        self.path = path
        self.metadata = Metadata.from_json(metadata)
        self.max_length, self.languages = self.metadata.max_length, self.metadata.languages
        self.target_languages = self.metadata.target_languages

    def search(
        self,
        texts: Sequence[str],
        beam: int,
        n_best: int,
        *,
        options: SearchOptions = NO_OPTIONS,
        prefix: Prefix = None,
    ) -> list[list[Translation]]:
        if options != NO_OPTIONS or prefix is not None:
            raise SettingsError(
                f"{self.path} has the search that it was exported with. "
                "Use the .keras model for sampling, a prefix, or rules on length and repeats."
            )
        return search_by_sentence(texts, self.target_languages, self._search)

    def _search(self, requests: list[Request]) -> list[list[Translation]]:
        """The graph of a model with a single language tag takes an unknown one for text, so that is refused here."""
        found = self._translate([request.sentence for request in requests])
        faults = (self.target_languages.fault(request.sentence.decode(errors="replace")) for request in requests)
        refusal = Translation("", 0.0, Status.INVALID)
        return [
            [refusal if fault and not one.status.refused else one] for one, fault in zip(found, faults, strict=True)
        ]

    def ways(self) -> list[Self]:
        """Return a runner for each way in which the export can translate, the one that apps use first."""
        return [self]

    def warm_up(self, requests: Mapping[str, Mapping[str, str]]) -> None:  # noqa: B027  Only a SavedModel has any.
        """Call each signature with its inputs."""

    @abstractmethod
    def _translate(self, sentences: list[bytes]) -> list[Translation]: ...
