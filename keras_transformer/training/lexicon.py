"""Which words of a corpus translate each other, judged by how often they come in the same pair."""

import numpy as np

from keras_transformer.text.normalization import SPACE_MARK
from keras_transformer.training.encoded import EncodedPairs

_MOST_PAIRS, _MOST_COMBINATIONS = 30_000, 5_000_000  # They bound the time and the memory on a large corpus.
_LEAST_COUNT, _LEAST_DICE = 3, 0.5


def learn_lexicon(pairs: EncodedPairs) -> dict[int, tuple[str, str]]:
    """Return, by a source piece's id, its text and that of its translation, from the rarest piece to the commonest.

    Two pieces count as translations if their Dice coefficient, 2·|pairs with both| / (|with one| + |with the other|),
    is high and is the source piece's highest.
    """
    sample = np.random.default_rng(0).choice(len(pairs), min(len(pairs), _MOST_PAIRS), replace=False)
    sample = sample[np.cumsum(pairs.lengths[sample].prod(axis=1, dtype=np.int64)) <= _MOST_COMBINATIONS]
    if not len(sample):
        return {}
    sources, targets = (_distinct_ids(pairs, sample, side) for side in (0, 1))
    width = pairs.tokenizers[1].vocabulary_size
    combinations = [(source[:, None] * width + target).ravel() for source, target in zip(sources, targets, strict=True)]
    keys, both = np.unique(np.concatenate(combinations), return_counts=True)
    source_ids, target_ids = np.divmod(keys, width)
    source_counts = np.bincount(np.concatenate(sources))[source_ids]
    dice = 2 * both / (source_counts + np.bincount(np.concatenate(targets))[target_ids])

    likely = np.flatnonzero((both >= _LEAST_COUNT) & (dice >= _LEAST_DICE))
    lexicon: dict[int, tuple[str, str]] = {}
    for index in likely[np.lexsort((-dice[likely], source_counts[likely]))]:
        source = pairs.tokenizers[0].piece(source_ids[index]).lstrip(SPACE_MARK)
        target = pairs.tokenizers[1].piece(target_ids[index]).lstrip(SPACE_MARK)
        if source.isalpha() and target.isalpha():
            lexicon.setdefault(int(source_ids[index]), (source, target))
    return lexicon


def _distinct_ids(pairs: EncodedPairs, indices: np.ndarray, side: int) -> list[np.ndarray]:
    ids, lengths = pairs.take(indices, side)
    return [np.unique(sentence) for sentence in np.split(ids.astype(np.int64), np.cumsum(lengths)[:-1])]
