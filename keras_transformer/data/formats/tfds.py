"""TensorFlow Datasets: prepared ones are read from disk, others are downloaded from their publishers first."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from keras_transformer.data.columns import Columns, choose_columns, find_column, languages_of, names_among
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.skipped import OnSkip
from keras_transformer.errors import DataError

# TFDS puts a version after a colon. A split is told from it by starting with a letter.
_NAME_AND_SPLIT = re.compile(r"(.*?)(?::([a-zA-Z].*))?", re.DOTALL)
_BATCH = 1_024
_LANGUAGE_KEYS = {"source_sentence": "source_language", "target_sentence": "target_language"}


class TfdsReader(Reader):
    def __init__(self, name: str, columns: Columns | None) -> None:
        match = _NAME_AND_SPLIT.fullmatch(name)
        assert match is not None
        self._name, self._dataset_name, self._split = name, match[1], match[2] or "train"
        self._tfds = _import_tfds()
        self._builder = self._prepared_builder()
        features, kind = self._builder.info.features, self._tfds.features.TranslationVariableLanguages
        # In sets such as TED talks, each example has whichever languages it was translated into.
        self._multilingual = next((key for key, feature in features.items() if isinstance(feature, kind)), None)
        if self._multilingual:
            names = list(features[self._multilingual].languages or map(str, columns or ()))
            self._keys = [names[place] for place in choose_columns(name, names, columns)]
            self.languages = languages_of(*self._keys)
        else:
            self._choose_keys(columns)

    def records(self, skip: OnSkip) -> Iterator[Record]:
        pairs = self._multilingual_pairs() if self._multilingual else self._plain_pairs()
        with self._explaining_damage():
            for number, (source, target) in enumerate(pairs, 1):
                yield _text(source), _text(target), self._name, number

    def _plain_pairs(self) -> Iterator[tuple[bytes, bytes]]:
        source, target = self._keys
        sides = self._examples().map(lambda example: (_flatten(example)[source], _flatten(example)[target]))
        for sources, targets in sides.batch(_BATCH).as_numpy_iterator():
            yield from zip(sources, targets, strict=True)

    def _multilingual_pairs(self) -> Iterator[tuple[bytes, bytes]]:
        source, target = (language.encode() for language in self._keys)
        for example in self._examples().as_numpy_iterator():
            translations = example[self._multilingual]
            texts = dict(zip(translations["language"], translations["translation"], strict=True))
            yield texts.get(source, b""), texts.get(target, b"")

    def _choose_keys(self, columns: Columns | None) -> None:
        specs = _flatten(self._examples().element_spec)
        keys = [key for key, spec in specs.items() if spec.dtype.name == "string" and spec.shape.rank == 0]
        names = [key.rpartition("/")[2] for key in keys]
        languages, default = names, list(self._builder.info.supervised_keys or ())
        if {*_LANGUAGE_KEYS, *_LANGUAGE_KEYS.values()} <= set(keys):
            with self._explaining_damage():
                first: dict[Any, bytes] = next(self._examples().take(1).as_numpy_iterator(), {})
            languages = [_text(first.get(_LANGUAGE_KEYS.get(name), b"")) or name for name in names]
            default = list(_LANGUAGE_KEYS)
        if columns is None and len(default) == 2 and all(key in keys for key in default):
            columns = keys.index(default[0]) + 1, keys.index(default[1]) + 1
        has_names = all(find_column(column, names) for column in names_among(columns))
        source, target = choose_columns(self._name, names if has_names else languages, columns)
        self._keys, self.languages = [keys[source], keys[target]], languages_of(languages[source], languages[target])

    def _examples(self) -> Any:
        splits = self._builder.info.splits
        config = self._tfds.ReadConfig(try_autocache=False, interleave_cycle_length=1)
        try:
            return self._builder.as_dataset(split=self._split, shuffle_files=False, read_config=config)
        except (ValueError, KeyError, AssertionError) as error:
            raise DataError(
                f'{self._dataset_name} cannot give the split "{self._split}" ({_brief(error)}). '
                f"Its splits are: {', '.join(map(str, splits))}. Choose one with --tfds {self._dataset_name}:SPLIT."
            ) from None

    def _prepared_builder(self) -> Any:
        visibility = self._tfds.core.visibility
        # TFDS prints its progress on standard output, where our results go.
        with redirect_stdout(sys.stderr), visibility.set_availables_tmp([visibility.DatasetType.TFDS_PUBLIC]):
            builder = self._find(self._tfds)
            if not builder.is_prepared():
                self._prepare(self._tfds, builder)
        return builder

    def _find(self, tfds: Any) -> Any:
        try:
            if (Path(self._dataset_name) / "dataset_info.json").is_file():
                return tfds.builder_from_directory(self._dataset_name)
            return tfds.builder(self._dataset_name, try_gcs=False)
        except tfds.core.registered.DatasetNotFoundError as error:
            close = re.search(r"Did you mean: .* -> (\S+)", str(error))
            raise DataError(
                f'TensorFlow Datasets has no dataset "{self._dataset_name}".'
                + (f" Did you mean {close[1]}?" if close else "")
                + " Check the name, or set TFDS_DATA_DIR to the folder where it is prepared."
            ) from None
        except Exception as error:  # A builder is other people's code, and raises what it likes.
            raise DataError(f"{self._dataset_name} cannot be opened ({_brief(error)}). Check the name.") from error

    def _prepare(self, tfds: Any, builder: Any) -> None:
        try:
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        except Exception as error:
            manual = Path(builder.data_dir_root) / "downloads" / "manual"
            raise DataError(
                f"{self._dataset_name} could not be downloaded and prepared ({_brief(error)}). Fetch its files "
                f"yourself and put them in {manual} under their own names, or set TFDS_DATA_DIR to a folder with a "
                "prepared copy, or pass the text files with --source and --target."
            ) from error

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        import tensorflow as tf

        try:
            yield
        except tf.errors.OpError as error:
            raise DataError(
                f"{self._name} is damaged ({_brief(error)}). Delete {self._builder.data_dir} and prepare it again."
            ) from None


def _import_tfds() -> Any:
    os.environ.setdefault("NO_GCE_CHECK", "true")  # Or TensorFlow asks Google Cloud's metadata server who we are.
    try:
        import tensorflow_datasets
    except ImportError:
        raise DataError('--tfds needs TensorFlow Datasets. In a clone, run: pip install ".[tfds]"') from None
    return tensorflow_datasets


def _flatten(features: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in features.items():
        flat |= _flatten(value, f"{prefix}{key}/") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _text(value: bytes) -> str:
    return value.decode("utf-8", "surrogateescape")  # `Corpus` skips and reports a row with such a surrogate.


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
