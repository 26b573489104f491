import pytest

from keras_transformer.data.holdout import Holdout


def filled(pairs, seed=0):
    holdout = Holdout(seed)
    for pair in pairs:
        holdout.offer(*pair)
    return holdout


def numbered(count):
    return [(f"source {number}", f"target {number}") for number in range(count)]


@pytest.mark.parametrize(("distinct", "held"), [(0, 0), (1, 0), (2, 1), (39, 1), (400, 20), (25_000, 1_000)])
def test_a_twentieth_of_the_distinct_sources_is_held_out(distinct, held):
    pairs = numbered(distinct)
    holdout = filled(pairs * 2)
    assert len(holdout.pairs()) == held
    assert {pair for pair in pairs if holdout.contains(pair[0])} == set(holdout.pairs())


def test_a_held_source_is_held_in_every_spelling():
    pairs = numbered(200)
    holdout = filled(pairs + [(source.upper().replace(" ", "  "), "other") for source, _ in pairs])
    assert len(holdout.pairs()) == 10
    for source, target in holdout.pairs():
        assert target != "other"
        assert holdout.contains(source.upper().replace(" ", ""))


def test_the_choice_depends_on_the_seed_and_not_on_the_order():
    pairs = numbered(3_000)
    assert filled(pairs).pairs() == filled(reversed(pairs)).pairs() != filled(pairs, seed=1).pairs()
