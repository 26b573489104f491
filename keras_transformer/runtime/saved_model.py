"""Translate and score with a SavedModel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.runtime.batching import map_batches
from keras_transformer.runtime.checksum import SUMS_FILE, verify_saved_model
from keras_transformer.runtime.exported import ExportedTranslator
from keras_transformer.runtime.limits import utf8
from keras_transformer.runtime.metadata import METADATA_FILE
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.runtime.scoring import Pair

_BATCH = 64


class SavedModelTranslator(ExportedTranslator):
    def __init__(self, path: Path) -> None:
        self.checksum = verify_saved_model(path)
        super().__init__(path, (path / METADATA_FILE).read_bytes())
        if self.metadata.has_stage and self.checksum is None:  # Only earlier versions were written without one.
            raise ModelError(f"Its file {SUMS_FILE} is missing. Copy the whole folder again.")
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  It registers the SentencePiece operators.

        self._model = tf.saved_model.load(str(path))

    def warm_up(self, requests: Mapping[str, Mapping[str, str]]) -> None:
        import tensorflow as tf

        for signature, inputs in requests.items():
            try:
                self._call(signature, **{name: [text.encode()] for name, text in inputs.items()})
            except tf.errors.OpError as error:
                cause = error.message.strip().splitlines()[-1]
                raise ModelError(f"the warm-up request of {signature} fails: {cause}") from None

    def _translate_texts(self, texts: list[bytes]) -> list[Translation]:
        return self._translate("serving_default", texts)

    def _translate_sentences(self, sentences: list[bytes]) -> list[Translation]:
        return self._translate("_sentences" if self.metadata.has_stage else "serving_default", sentences)

    def _segment(self, text: str) -> list[int]:
        from keras_transformer.text.tensor_tokenizer import segment

        return segment(self._model.source._model.resource_handle, [text]).values.numpy().tolist()

    def _translate(self, signature: str, texts: list[bytes]) -> list[Translation]:
        rows = self._call(signature, text=texts)
        return [Translation(row["translation"].decode(), float(row["score"]), Status(row["status"])) for row in rows]

    def _score_sentences(self, pairs: list[Pair], per_token: bool) -> list[Scored]:
        if per_token:
            raise SettingsError(f"{self.path} does not count tokens. Use the .keras model for --per-token.")
        texts, translations = (list(map(utf8, side)) for side in zip(*pairs, strict=True))
        rows = self._call("score", text=texts, translation=translations)
        return [Scored(float(row["score"]), Status(row["status"])) for row in rows]

    def _call(self, signature: str, **inputs: Sequence[bytes]) -> list[dict[str, Any]]:
        """Return the outputs for each row of the inputs."""

        def run(rows: list[tuple[bytes, ...]]) -> list[dict[str, Any]]:
            columns = dict(zip(inputs, np.array(rows, object).T, strict=True))
            outputs = self._model.signatures[signature](**columns)
            values = zip(*(output.numpy() for output in outputs.values()), strict=True)
            return [dict(zip(outputs, row, strict=True)) for row in values]

        rows = list(zip(*inputs.values(), strict=True))
        return map_batches(run, rows, list(map(len, inputs["text"])), lambda _: _BATCH)
