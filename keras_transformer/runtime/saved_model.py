"""Translate and score with a SavedModel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.runtime.exported import Export
from keras_transformer.runtime.metadata import METADATA_FILE
from keras_transformer.runtime.results import Scored, Status, Translation, score_by_sentence

_BATCH = 64


class SavedModelRunner(Export):
    def __init__(self, path: Path) -> None:
        super().__init__(path, (path / METADATA_FILE).read_bytes())
        import_tensorflow()
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  It registers the SentencePiece operators.

        self._model = tf.saved_model.load(str(path))

    def score_pairs(self, pairs: Sequence[Sequence[str]], per_token: bool = False) -> list[Scored]:
        if per_token:
            raise SettingsError(f"{self.path} does not count tokens. Use the .keras model for --per-token.")

        def score(sentences: list[tuple[bytes, bytes]]) -> list[Scored]:
            texts, translations = zip(*sentences, strict=True)
            rows = self._call("score", text=texts, translation=translations)
            return [Scored(float(row["score"]), Status(row["status"])) for row in rows]

        return score_by_sentence(pairs, self.target_languages, score)

    def warm_up(self, requests: Mapping[str, Mapping[str, str]]) -> None:
        import tensorflow as tf

        for signature, inputs in requests.items():
            try:
                self._call(signature, **{name: [text.encode()] for name, text in inputs.items()})
            except tf.errors.OpError as error:
                cause = error.message.strip().splitlines()[-1]
                raise ModelError(f"the warm-up request of {signature} fails: {cause}") from None

    def _translate(self, sentences: list[bytes]) -> list[Translation]:
        rows = self._call("serving_default", text=sentences)
        return [Translation(row["translation"].decode(), float(row["score"]), Status(row["status"])) for row in rows]

    def _call(self, signature: str, **inputs: Sequence[bytes]) -> list[dict[str, Any]]:
        """Return the outputs for each row of the inputs, computed in batches of texts of like length."""
        columns = {name: np.array(column, object) for name, column in inputs.items()}
        order = np.argsort([len(text) for text in inputs["text"]], kind="stable")
        rows = {}
        for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
            outputs = self._model.signatures[signature](**{name: column[batch] for name, column in columns.items()})
            for index, *values in zip(batch, *(output.numpy() for output in outputs.values()), strict=True):
                rows[index] = dict(zip(outputs, values, strict=True))
        return [rows[index] for index in range(len(order))]
