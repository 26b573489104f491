"""A corpus as token ids: tokenised once, with the ids on disk and only the lengths in memory."""

import itertools
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import numpy as np
import tensorflow as tf

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.full_disk import writing_temporary_files
from keras_transformer.errors import DataError
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.survey import TrainingRow

Pair = TypeVar("Pair", bound=Sequence[Any])
Tokenizers = tuple[Tokenizer, Tokenizer]

_CHUNK = 2000


class EncodedPairs:
    """The ids of every pair in a row, source then target, and their lengths [pairs, 2].

    `weights` [pairs] tells how often an epoch has each pair, and is None if it has each once.
    """

    def __init__(
        self, ids: np.ndarray, lengths: np.ndarray, tokenizers: Tokenizers, weights: np.ndarray | None = None
    ) -> None:
        self.ids = ids
        self.lengths = lengths
        self.weights = weights if weights is not None and weights.max() > 1 else None
        self.tokenizers = tokenizers
        self._ends = np.cumsum(lengths.sum(axis=1, dtype=np.int32), dtype=np.int64)

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def encode(
        cls,
        pairs: Iterable[Pair],
        tokenizers: Tokenizers,
        max_length: int,
        on_skip: Callable[[Pair, str], object],
        folder: Path | None = None,
        warn: Callable[[str], object] = lambda message: None,
    ) -> Self:
        """Tokenise pairs into `folder`, or into a nameless temporary file.

        `on_skip` gets those that do not fit, and `warn` one message if any of the others has the unknown id.
        """
        if folder is None:
            with writing_temporary_files(), tempfile.TemporaryFile() as file:
                lengths, weights = _write_ids(file, pairs, tokenizers, max_length, on_skip, warn)
                return cls(np.memmap(file, _id_type(tokenizers), "r"), lengths, tokenizers, weights)
        with atomic_path(folder) as draft:
            draft.mkdir()
            with (draft / "ids.bin").open("wb") as ids_file:
                lengths, weights = _write_ids(ids_file, pairs, tokenizers, max_length, on_skip, warn)
            np.save(draft / "lengths.npy", lengths)
            if weights.max() > 1:
                np.save(draft / "weights.npy", weights)
        return cls.open(folder, tokenizers, is_weighted=weights.max() > 1)

    @classmethod
    def open(cls, folder: Path, tokenizers: Tokenizers, is_weighted: bool = False) -> Self:
        """Open what `encode` wrote. Raises OSError, EOFError or ValueError if it is missing or incomplete."""
        ids, lengths = np.memmap(folder / "ids.bin", _id_type(tokenizers), "r"), np.load(folder / "lengths.npy")
        if len(ids) != lengths.sum(dtype=np.int64):
            raise ValueError(f"{folder} is incomplete")
        return cls(ids, lengths, tokenizers, np.load(folder / "weights.npy") if is_weighted else None)

    def take(self, indices: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of these pairs' sources (side 0) or targets (side 1) in a row, and their lengths."""
        lengths = self.lengths[indices, side].astype(np.int64)
        starts = self._ends[indices] - self.lengths[indices, side:].sum(axis=1, dtype=np.int64)
        places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        return self.ids[places], lengths


def _id_type(tokenizers: Tokenizers) -> str:
    return "<u2" if max(tokenizer.vocabulary_size for tokenizer in tokenizers) <= 2**16 else "<u4"


def _write_ids(
    file: IO[bytes],
    pairs: Iterable[Pair],
    tokenizers: Tokenizers,
    max_length: int,
    on_skip: Callable[[Pair, str], object],
    warn: Callable[[str], object],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lengths and the weights of the pairs that were written."""
    kept, weights, unknown, example = [], [], 0, ""
    for chunk, ids, lengths in _tokenized_chunks(pairs, tokenizers):
        _check_languages(chunk, tokenizers[0])
        empty, fits = lengths.min(axis=1) == 0, lengths.max(axis=1) <= max_length
        keep = fits & ~empty
        for index in np.flatnonzero(~keep):
            on_skip(chunk[index], "nothing but blanks on one side" if empty[index] else f"over {max_length} tokens")
        file.write(ids[np.repeat(keep, lengths.sum(axis=1))].astype(_id_type(tokenizers)).tobytes())
        kept.append(lengths[keep].astype(np.uint16))
        weights.append(np.array([getattr(pair, "weight", 1) for pair in chunk], np.uint8)[keep])
        rows, sides = np.nonzero(_has_unknown(ids, lengths, tokenizers) & keep[:, None])
        unknown += len(np.unique(rows))
        if unknown and not example:
            example = _unknown_example(chunk[rows[0]], sides[0], tokenizers[sides[0]])
    if not sum(map(len, kept)):
        raise DataError(f"No pair has from 1 to {max_length} tokens on each side. Check the data, or raise max_length.")
    if unknown:
        warn(f"The vocabulary lacks some text in {unknown:,} of the pairs, which is learned as <unk>. {example}.")
    file.flush()
    return np.concatenate(kept), np.concatenate(weights)


def _has_unknown(ids: np.ndarray, lengths: np.ndarray, tokenizers: Tokenizers) -> np.ndarray:
    """Return which sentences [pairs, 2] have their side's unknown id."""
    found, ends = np.zeros(lengths.shape, bool), np.cumsum(lengths)
    for side, tokenizer in enumerate(tokenizers):
        sentences = np.searchsorted(ends, np.flatnonzero(ids == tokenizer.unknown_id), "right")
        found[sentences[sentences % 2 == side] // 2, side] = True
    return found


def _unknown_example(pair: Pair, side: int, tokenizer: Tokenizer) -> str:
    lost = tokenizer.unknown_text(tokenizer.target_languages.split(pair[side])[1])
    return f"{_place(pair)} is the first, with {lost[:30]!r} in its {('source', 'target')[side]}"


def _place(pair: Pair) -> str:
    return f"{pair.file}, line {pair.line}" if isinstance(pair, TrainingRow) else f'The pair of "{pair[0][:30]}"'


def _check_languages(pairs: Sequence[Pair], tokenizer: Tokenizer) -> None:
    if tokenizer.target_languages.choices:
        for pair in pairs:
            if fault := tokenizer.target_languages.fault(pair[0], split=False):
                raise DataError(f"{_place(pair)}: {fault}.")


def _tokenized_chunks(pairs: Iterable[Pair], tokenizers: Tokenizers) -> Iterator[tuple[list[Pair], Any, Any]]:
    """Read on one thread while TensorFlow Text tokenises on others. Yields pairs, their ids, and lengths [pairs, 2]."""
    chunks: deque[list[Pair]] = deque()
    failures: list[Exception] = []
    languages = tokenizers[0].target_languages

    def read() -> Iterator[tuple[np.ndarray, ...]]:
        stream = iter(pairs)
        try:
            while chunk := list(itertools.islice(stream, _CHUNK)):
                texts = [(languages.tagged(pair[0]), pair[1]) for pair in chunk] if languages.choices else chunk
                sides = tuple(np.array([pair[side].encode() for pair in texts], object) for side in (0, 1))
                chunks.append(chunk)
                yield sides
        except Exception as error:  # tf.data would turn it into an error of its own.
            failures.append(error)

    def tokenize(*sides: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ids = [tokenizer.tokenize(side) for tokenizer, side in zip(tokenizers, sides, strict=True)]
        return tf.concat(ids, axis=1).flat_values, tf.stack([side.row_lengths() for side in ids], axis=1)

    dataset = tf.data.Dataset.from_generator(read, output_signature=(tf.TensorSpec([None], tf.string),) * 2)
    mapped = dataset.map(tf.autograph.experimental.do_not_convert(tokenize), num_parallel_calls=4)
    for ids, lengths in mapped.as_numpy_iterator():
        yield chunks.popleft(), ids, lengths
    if failures:
        raise failures[0]
