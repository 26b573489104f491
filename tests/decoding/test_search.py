"""The searches on tables of probabilities, where brute force knows the answer."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding.beam import beam_search
from keras_transformer.decoding.greedy import greedy_search
from keras_transformer.decoding.problem import IMPOSSIBLE, Problem

START, END, WORDS, SIZE = 0, 1, (2, 3, 4), 5
HISTORIES = 97


def random_tables(seed, sentences):
    """Log-probabilities [sentence, history, next token]. The history is a hash of all tokens so far."""
    logits = 2 * np.random.default_rng(seed).normal(size=(sentences, HISTORIES, SIZE))
    return (logits - np.log(np.exp(logits).sum(-1, keepdims=True))).astype(np.float32)


def history_of(tokens):
    history = 0
    for token in (START, *tokens):
        history = (history * SIZE + token + 1) % HISTORIES
    return history


def step(tokens, position, cache, tables):
    history = (cache * SIZE + tokens + 1) % HISTORIES
    logits = tf.gather(tables, tf.reshape(history, [tf.shape(tables)[0], -1]), batch_dims=1)
    return tf.reshape(logits, [-1, SIZE]), history


def score_of(table, tokens, alpha):
    total = sum(table[history_of(tokens[:index]), token] for index, token in enumerate((*tokens, END)))
    return total / ((5 + len(tokens) + 1) / 6) ** alpha


def search(tables, limits, beam, n_best=1, alpha=0.6):
    problem = Problem(step, START, END, banned_ids=(START,), length_penalty=alpha)

    @tf.function(autograph=False)
    def traced(tables, limits):
        cache = tf.zeros(limits.shape[0] * beam, tf.int32)
        if beam == 1:
            return greedy_search(problem, cache, tables, limits)
        return beam_search(problem, cache, tables, limits, beam, n_best)

    found = [part.numpy() for part in traced(tf.constant(tables), tf.constant(limits))]
    return [
        [(tuple(ids[:length]), score) for ids, length, score in zip(*sentence, strict=True) if score > IMPOSSIBLE / 2]
        for sentence in zip(*found, strict=True)
    ]


def close_to(hypotheses):
    return [(tokens, pytest.approx(score, abs=1e-4)) for tokens, score in hypotheses]


@pytest.mark.parametrize("alpha", [0.0, 0.6, 2.0])
def test_a_wide_beam_equals_exhaustive_search(alpha):
    limits = [4, 1, 3, 2, 4, 4, 3, 4, 4, 4]
    tables = random_tables(1, len(limits))
    for table, limit, found in zip(tables, limits, search(tables, limits, 120, 5, alpha), strict=True):
        outputs = [out for length in range(1, limit + 1) for out in itertools.product(WORDS, repeat=length)]
        ranked = sorted(((out, score_of(table, out, alpha)) for out in outputs), key=lambda item: -item[1])
        assert found == close_to(ranked[:5])


def test_greedy_search_takes_the_likeliest_allowed_token():
    limits = [1, 2, 9, 9, 9, 9, 9, 3, 9, 9]
    tables = random_tables(2, len(limits))
    for table, limit, found in zip(tables, limits, search(tables, limits, 1), strict=True):
        tokens = ()
        while len(tokens) < limit:
            token = max((*WORDS, END) if tokens else WORDS, key=table[history_of(tokens)].__getitem__)
            if token == END:
                break
            tokens += (token,)
        assert found == close_to([(tokens, score_of(table, tokens, 0.6))])


@pytest.mark.parametrize(("beam", "n_best"), [(1, 1), (2, 2)])
def test_a_result_does_not_depend_on_its_batch_mates(beam, n_best):
    limits = [2, 12, 5, 1, 12, 7, 12, 3, 12, 12]
    tables = random_tables(3, len(limits))
    together = search(tables, limits, beam, n_best)
    for index in (0, 1, 5, 9):
        assert together[index] == close_to(search(tables[index : index + 1], [limits[index]], beam, n_best)[0])


def test_a_narrow_beam_reports_true_scores_and_its_best_whatever_the_list_size():
    tables = random_tables(4, 12)
    lists = search(tables, [10] * 12, 3, 3)
    for table, hypotheses in zip(tables, lists, strict=True):
        assert hypotheses == close_to([(tokens, score_of(table, tokens, 0.6)) for tokens, _ in hypotheses])
    assert search(tables, [10] * 12, 3, 1) == [close_to(hypotheses[:1]) for hypotheses in lists]
