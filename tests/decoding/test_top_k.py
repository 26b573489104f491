import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding.task import DecodingTask
from keras_transformer.decoding.top_k import extend


@pytest.mark.parametrize("vocabulary", [9, 64, 65, 1000])
@pytest.mark.parametrize(("batch", "beam"), [(1, 1), (3, 1), (1, 4), (3, 5)])
def test_the_best_extensions_are_those_of_a_full_sort(vocabulary, batch, beam):
    generator = np.random.default_rng(0)
    logits = generator.normal(scale=3, size=(batch * beam, vocabulary)).astype(np.float32)
    logits[:, :2] += 200 * (vocabulary == 65)  # The tokens that may not be chosen take all of the probability.
    so_far = -generator.random((batch, beam), np.float32)
    logits[:, 2] += 6
    only_blank = generator.random((batch, beam)) < 0.5
    found = extend(
        DecodingTask(None, 0, 1, banned_ids=(0,), blank_id=2), *map(tf.constant, (logits, so_far, only_blank))
    )

    totals = logits - np.logaddexp.reduce(logits.astype(float), axis=1, keepdims=True) + so_far.reshape(-1, 1)
    np.testing.assert_allclose(found.ended, totals[:, 1].reshape(batch, beam), atol=1e-4)
    totals[:, :2] = totals[only_blank.ravel(), 2] = -np.inf
    best = np.argsort(-totals.reshape(batch, -1))[:, :beam]
    np.testing.assert_array_equal(found.parents * vocabulary + found.tokens, best)
    np.testing.assert_allclose(
        found.log_probabilities, np.take_along_axis(totals.reshape(batch, -1), best, 1), atol=1e-4
    )
