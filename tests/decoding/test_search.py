"""The searches on tables of probabilities, where brute force knows the answer."""

import collections
import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding.beam import beam_search
from keras_transformer.decoding.constraints import NO_TOKEN, Constraints, with_constraints
from keras_transformer.decoding.greedy import greedy_search
from keras_transformer.decoding.options import SearchOptions
from keras_transformer.decoding.task import IMPOSSIBLE, Cache, CacheGrowth, DecodingTask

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


def step(tokens, position, cache):
    history = (cache.own * SIZE + tokens + 1) % HISTORIES
    return tf.reshape(tf.gather(cache.shared, history, batch_dims=1), [-1, SIZE]), cache._replace(own=history)


def score_of(table, tokens, alpha):
    total = sum(table[history_of(tokens[:index]), token] for index, token in enumerate((*tokens, END)))
    return total / ((5 + len(tokens) + 1) / 6) ** alpha


def search(tables, limits, beam, n_best=1, alpha=0.6, blank=None, options=None, prefixes=None, growth=None):
    plain = DecodingTask(step, START, END, banned_ids=(START,), length_penalty=alpha, blank_id=blank, growth=growth)
    prefix = np.array([[*start, *[NO_TOKEN] * (4 - len(start))] for start in prefixes or [()] * len(limits)], np.int32)
    uniform = np.random.default_rng(0).random((len(limits), max(limits) + 1), np.float32)

    @tf.function(autograph=False)
    def traced(tables, limits):
        arguments = plain, Cache(tf.zeros([limits.shape[0], beam], tf.int32), tables)
        if options is not None:
            arguments = with_constraints(
                *arguments, options, Constraints(limits, tf.constant(prefix), tf.constant(uniform)), beam
            )
        return greedy_search(*arguments, limits) if beam == 1 else beam_search(*arguments, limits, beam, n_best)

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


@pytest.mark.parametrize("beam", [1, 3])
def test_dropping_done_sentences_only_when_the_cache_grows_changes_nothing(beam):
    limits = [2, 12, 5, 1, 12, 7, 12, 3, 12, 12]
    tables = random_tables(3, len(limits))
    expected = [close_to(found) for found in search(tables, limits, beam, beam)]
    assert search(tables, limits, beam, beam, growth=CacheGrowth(3, lambda cache: cache)) == expected


def test_a_narrow_beam_reports_true_scores_and_its_best_whatever_the_list_size():
    tables = random_tables(4, 12)
    lists = search(tables, [10] * 12, 3, 3)
    for table, hypotheses in zip(tables, lists, strict=True):
        assert hypotheses == close_to([(tokens, score_of(table, tokens, 0.6)) for tokens, _ in hypotheses])
    assert search(tables, [10] * 12, 3, 1) == [close_to(hypotheses[:1]) for hypotheses in lists]


def outputs_up_to(limit):
    return [out for length in range(1, limit + 1) for out in itertools.product(WORDS, repeat=length)]


def repeats(tokens, n):
    runs = [tokens[start : start + n] for start in range(len(tokens) - n + 1)]
    return len(set(runs)) < len(runs)


@pytest.mark.parametrize(("min_length", "n"), [(3, None), (1, 1), (2, 2), (4, 3)])
def test_a_wide_beam_finds_the_best_outputs_that_obey_the_rules_with_their_true_scores(min_length, n):
    prefixes = [(), (4,), (2, 3), (), (3, 4, 2), ()]
    tables, options = random_tables(5, len(prefixes)), SearchOptions(min_length=min_length, no_repeat_ngram=n)
    lists = search(tables, [5] * len(prefixes), 330, 5, options=options, prefixes=prefixes)
    for table, prefix, found in zip(tables, prefixes, lists, strict=True):
        allowed = [out for out in outputs_up_to(5) if out[: len(prefix)] == prefix and len(out) >= min_length]
        scored = [(out, score_of(table, out, 0.6)) for out in allowed if not (n and repeats(out, n))]
        assert found == close_to(sorted(scored, key=lambda item: -item[1])[:5])


@pytest.mark.parametrize("beam", [1, 3])
def test_rules_that_forbid_nothing_change_nothing(beam):
    limits = [2, 12, 5, 1, 12, 7, 12, 3, 12, 12]
    tables = random_tables(6, len(limits))
    expected = [close_to(found) for found in search(tables, limits, beam, beam)]
    assert search(tables, limits, beam, beam, options=SearchOptions()) == expected


def test_a_prefix_may_repeat_itself_and_a_search_with_no_token_left_ends():
    options = SearchOptions(no_repeat_ngram=1, min_length=8)
    ((found,),) = search(random_tables(7, 1), [9], 1, options=options, prefixes=[(2, 2, 3)])
    assert found[0] == (2, 2, 3, 4)


@pytest.mark.parametrize("options", [None, SearchOptions(), SearchOptions(temperature=1.0)])
def test_no_output_is_only_blanks_however_much_the_model_wants_that(options):
    tables = random_tables(8, 20)
    tables[:, :, [END, 2]] += 9
    for beam in (1,) if options and options.samples else (1, 3):
        outputs = [
            out for found in search(tables, [2, 6] * 10, beam, beam, blank=2, options=options) for out, _ in found
        ]
        assert any(out[0] == 2 for out in outputs)
        assert all(set(out) - {2} for out in outputs)


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"),
    [(1.0, None, None), (0.5, None, None), (2.0, 2, None), (None, None, 0.7), (1.5, 3, 0.8)],
)
def test_samples_follow_the_distribution_that_the_options_define(temperature, top_k, top_p):
    table, count = random_tables(9, 1)[0] / 3, 6000
    table -= np.log(np.exp(table).sum(-1, keepdims=True))

    def chances(tokens):
        ranked = sorted((*WORDS, END) if tokens else WORDS, key=lambda token: -table[history_of(tokens), token])[:top_k]
        weights = np.exp(table[history_of(tokens), ranked] / (temperature or 1))
        weights[np.cumsum(weights) - weights >= (top_p or 1) * weights.sum()] = 0
        return collections.defaultdict(float, zip(ranked, weights / weights.sum(), strict=True))

    options = SearchOptions(temperature=temperature, top_k=top_k, top_p=top_p)
    drawn = [found for (found,) in search(np.tile(table, (count, 1, 1)), [2] * count, 1, options=options)]
    assert drawn[:50] == close_to([(out, score_of(table, out, 0.6)) for out, _ in drawn[:50]])
    counts = collections.Counter(out for out, _ in drawn)
    for out in outputs_up_to(2):
        chance = chances(())[out[0]] * chances(out[:1])[(*out, END)[1]]
        assert abs(counts[out] - count * chance) <= 4 * (count * chance * (1 - chance)) ** 0.5
