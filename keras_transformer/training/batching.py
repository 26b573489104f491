"""Batches of sentences of like length, sized by token count (paper, section 5.1)."""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.base.settings import check_value
from keras_transformer.text.tokenizer import Tokenizer, tokenizer_pair
from keras_transformer.training.copying import CopyTraining, Ids
from keras_transformer.training.encoded import EncodedPairs

Batch = tuple[dict[str, np.ndarray], np.ndarray]

_IDS = tf.TensorSpec([None, None], tf.int32)
SIGNATURE = ({"source": _IDS, "target": _IDS}, _IDS)
# Each width is a quarter above the last, so 256 tokens need 17 shapes.
_BUCKETS = np.unique(np.ceil(8 * 1.25 ** np.arange(45) / 2).astype(np.int64) * 2)


def token_batches(
    pairs: Iterable[Sequence[str]],
    tokenizers: Tokenizer | Sequence[Tokenizer],
    tokens: int = 2048,
    *,
    max_length: int = 256,
    seed: int = 0,
    sampling: float | None = None,
    fixed_shapes: bool = False,
    start_step: int | None = None,
) -> tf.data.Dataset:
    """Tokenise pairs once, and return a dataset of `({"source": ids, "target": ids}, labels)` for `fit`.

    Args:
        pairs: (source, target) texts, read once. Those that do not fit are left out with a warning.
        tokenizers: one for both sides, or the source's and the target's.
        tokens: the most tokens on either side of a batch, padding included.
        max_length: the most tokens in a sentence.
        seed: decides each epoch's order and the sampling.
        sampling: draw a new segmentation of each sentence every epoch, with this alpha (Kudo 2018).
        fixed_shapes: pad to a few shapes, so that XLA compiles only a few times.
        start_step: by default one pass over the dataset is one epoch, newly shuffled. With a number it has no
            end and starts at that batch, which resumes a run.
    """
    check_value("tokens", tokens, int, least=1)
    check_value("max_length", max_length, int, least=1, below=2**15)
    tokenizers = tokenizer_pair(tokenizers)
    skipped: Counter[str] = Counter()
    messages: list[str] = []
    encoded = EncodedPairs.encode(
        pairs, tokenizers, max_length, lambda pair, reason: skipped.update([reason]), warn=messages.append
    )
    messages += (f"Left out {count:,} of the pairs: {reason}." for reason, count in skipped.items())
    for message in messages:
        warnings.warn(message, stacklevel=2)
    batches = Batches(encoded, tokens, seed=seed, sampling=sampling, fixed_shapes=fixed_shapes)
    return batches.epochs() if start_step is None else batches.endless(start_step)


class Batches:
    """Every batch of every epoch as a function of its number, so that a run can resume at any of them."""

    def __init__(
        self,
        pairs: EncodedPairs,
        tokens: int,
        *,
        seed: int = 0,
        sampling: float | None = None,
        copying: CopyTraining | None = None,
        fixed_shapes: bool = False,
        row_multiple: int = 1,
    ) -> None:
        """A batch's rows are padded to `row_multiple`, so that it splits evenly among devices."""
        self.pairs, self.tokens, self.seed, self.copying = pairs, tokens, seed, copying
        self.sampling, self.fixed_shapes, self.row_multiple = sampling, fixed_shapes, row_multiple
        # The pairs of an epoch, in which each comes as often as its weight says.
        self._epoch = None if pairs.weights is None else np.repeat(np.arange(len(pairs), dtype=np.int32), pairs.weights)
        source, target = (pairs.lengths if self._epoch is None else pairs.lengths[self._epoch]).T
        longest = np.maximum(source, target).astype(np.int32) + 1
        if fixed_shapes:
            longest = _bucket(longest).astype(np.int32)
        # Sorted by the longer side, then by the difference, in alternate directions: neighbours are always alike.
        difference = (target.astype(np.int32) - source) * (1 - 2 * (longest & 1))
        self._keys = (longest.astype(np.uint32) << 16) + (difference + 2**15).astype(np.uint32)
        longest.sort()
        self._bounds = [0]
        while (start := self._bounds[-1]) < len(longest):
            widths = longest[start : start + max(1, tokens // int(longest[start]))]
            fitting = np.count_nonzero(widths * np.arange(1, len(widths) + 1) <= tokens)
            self._bounds.append(start + max(1, int(fitting)))

    def __len__(self) -> int:
        """The batches in one epoch."""
        return len(self._bounds) - 1

    def iterate(self, start: int = 0) -> Iterator[Batch]:
        """Yield batches without end, from number `start`."""
        first_epoch, skip = divmod(start, len(self))
        for epoch in itertools.count(first_epoch):
            random = np.random.default_rng([self.seed, epoch])
            order = np.arange(len(self._keys), dtype=np.int32)
            random.shuffle(order)
            order = order[np.argsort(self._keys[order], kind="stable")]
            if self._epoch is not None:
                order = self._epoch[order]
            plan = zip(random.permutation(len(self)), random.integers(2**31, size=len(self)), strict=True)
            for number, seed in itertools.islice(plan, skip if epoch == first_epoch else 0, None):
                yield self._batch(order[self._bounds[number] : self._bounds[number + 1]], int(seed))

    def epochs(self) -> tf.data.Dataset:
        """Return a dataset in which each pass is the next epoch."""
        starts = itertools.count(step=len(self))
        dataset = dataset_of(lambda: itertools.islice(self.iterate(next(starts)), len(self)))
        return dataset.apply(tf.data.experimental.assert_cardinality(len(self)))

    def endless(self, start: int, shards: Sequence[int] = (0,), shard_count: int = 1) -> tf.data.Dataset:
        """Return batches from number `start`. Each is dealt into `shard_count` parts, of which `shards` are given."""

        def parts() -> Iterator[Batch]:
            for inputs, labels in self.iterate(start):
                for rows in (slice(shard, None, shard_count) for shard in shards):
                    yield {name: ids[rows] for name, ids in inputs.items()}, labels[rows]

        return dataset_of(parts)

    def _batch(self, indices: np.ndarray, seed: int) -> Batch:
        sides = [self.pairs.take(indices, side) for side in (0, 1)]
        if self.sampling is not None or self.copying is not None:
            sides = [_in_a_row(side) for side in self._varied(_as_lists(*sides[0]), _as_lists(*sides[1]), seed)]
        rows, widths = len(indices), [int(lengths.max()) + 1 for _, lengths in sides]
        if self.fixed_shapes:
            # The rows follow from the planned width, since sampling can only lengthen a sentence by chance.
            rows = max(1, self.tokens // int(_bucket(int(self.pairs.lengths[indices].max()) + 1)))
            widths = [int(_bucket(max(widths)))] * 2
        rows += -rows % self.row_multiple
        source, labels = (_padded(*sides[side], (rows, widths[side]), self.pairs.tokenizers[side]) for side in (0, 1))
        tokenizer = self.pairs.tokenizers[1]
        target = np.roll(labels, 1, axis=1)
        target[:, 0] = tokenizer.start_id
        target[labels == tokenizer.pad_id] = tokenizer.pad_id
        return {"source": source, "target": target}, labels

    def _varied(self, sources: list[Ids], targets: list[Ids], seed: int) -> tuple[list[Ids], list[Ids]]:
        if self.copying is not None:
            sources, targets = self.copying(sources, targets, seed)
        if self.sampling is not None:
            sources = self.pairs.tokenizers[0].resample(sources, self.sampling, seed)
            targets = self.pairs.tokenizers[1].resample(targets, self.sampling, seed + 1)
        return sources, targets


def _as_lists(ids: np.ndarray, lengths: np.ndarray) -> list[Ids]:
    return [sentence.tolist() for sentence in np.split(ids, np.cumsum(lengths)[:-1])]


def _in_a_row(sentences: list[Ids]) -> tuple[np.ndarray, np.ndarray]:
    return np.fromiter(itertools.chain.from_iterable(sentences), np.int32), np.array(list(map(len, sentences)))


def _bucket(length: Any) -> Any:
    return _BUCKETS[np.searchsorted(_BUCKETS, length)]


def _padded(ids: np.ndarray, lengths: np.ndarray, shape: tuple[int, int], tokenizer: Tokenizer) -> np.ndarray:
    """Lay sentences out one a row, each followed by the end id."""
    matrix = np.full(shape, tokenizer.pad_id, np.int32)
    matrix[: len(lengths)][np.arange(shape[1]) < lengths[:, None]] = ids
    matrix[np.arange(len(lengths)), lengths] = tokenizer.end_id
    return matrix


def dataset_of(generator: Any) -> tf.data.Dataset:
    """Return a generator's batches, made ahead of their use."""
    options = tf.data.Options()
    # There is nothing to tune, and the end of `fit` would sometimes wait for seconds until the tuner's thread wakes.
    options.autotune.enabled = False
    return tf.data.Dataset.from_generator(generator, output_signature=SIGNATURE).prefetch(4).with_options(options)
