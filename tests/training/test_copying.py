import re

import pytest

from keras_transformer.text.stage.patterns import KINDS
from keras_transformer.training.batching import Batches
from keras_transformer.training.copying import CopyTraining
from keras_transformer.training.encoded import EncodedPairs
from keras_transformer.training.lexicon import learn_lexicon
from keras_transformer.training.marking import keeps_protected_text, with_markers
from keras_transformer.translator.loading import load_translator

MARKER_OR_NUMBER = re.compile(r"X\d+|\[\d+\]|\d+")


@pytest.fixture(scope="module")
def encoded(pairs, tokenizers):
    return EncodedPairs.encode(pairs, tokenizers, 60, lambda pair, reason: None)


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("%1$s有<b>%2$d</b>本书", "<b>%2$d</b> books has %1$s"), ("X1有[1] X2 [2]本书", "[1] X2 [2] books has X1")),
        (("%s or %s?", "%s oder %s?"), ("X1 or X2?", "X1 oder X2?")),
        (("Hi {name}", "Hallo {Name}"), ("Hi {name}", "Hallo {Name}")),
        (("100% sure", "100% sicher"), ("100% sure", "100% sicher")),
    ],
)
def test_spans_that_both_sides_have_become_the_stage_s_markers(pair, expected):
    assert with_markers(*pair, KINDS) == expected


def test_a_corpus_of_dates_is_told_from_one_of_translations(pairs):
    assert keeps_protected_text([*pairs[:50], ("1. 看www.example.org", "1. See www.example.org")])
    assert not keeps_protected_text([*[("May 14, 1990", "1990-05-14")] * 5, ("14/05/1990", "1990-05-14")])


def test_the_lexicon_has_words_that_always_come_together(encoded, pairs):
    lexicon = dict(learn_lexicon(encoded).values())
    assert (lexicon["马"], lexicon["昨"]) == ("horse", "yesterday")
    for source, target in lexicon.items():
        with_word = [translation for text, translation in pairs if source in text]
        assert sum(target in translation for translation in with_word) > len(with_word) / 4


def texts_of(batch, tokenizers):
    inputs, labels = batch
    return list(zip(map(tokenizers[0].decode, inputs["source"]), map(tokenizers[1].decode, labels), strict=True))


def test_a_share_of_the_pairs_gets_the_same_markers_or_numbers_on_both_sides(encoded, tokenizers):
    plain, varied = (
        Batches(encoded, 4000, copying=copying).iterate() for copying in (None, CopyTraining(encoded, 0.3, 60))
    )
    before, after = ([pair for _ in range(4) for pair in texts_of(next(each), tokenizers)] for each in (plain, varied))
    changed = [new for old, new in zip(before, after, strict=True) if old != new]
    assert len(changed) / len(before) == pytest.approx(0.3, abs=0.07)
    for source, target in changed:
        assert sorted(MARKER_OR_NUMBER.findall(source)) == sorted(MARKER_OR_NUMBER.findall(target)) != []
    assert {found[0] for source, _ in changed for found in MARKER_OR_NUMBER.findall(source)} >= set("X[29")


def test_rare_quantities_mostly_change_and_keep_their_nouns(pairs):
    counted = [("我有三只猫。", "I have three cats."), ("他卖了三匹马。", "He sold three horses.")] * 10
    corpus = [*counted, *[pair for pair in pairs if not set(pair[0]) & set("两三四五")][:480]]
    tokenizers = load_translator("starter").tokenizers  # They have whole words.
    copying = CopyTraining(EncodedPairs.encode(corpus, tokenizers, 60, lambda pair, reason: None), 0.15, 60)
    sources, targets = ([tokenizer.encode(text)] * 400 for tokenizer, text in zip(tokenizers, counted[0], strict=True))
    found = list(map(tokenizers[1].decode, copying(sources, targets, 0)[1]))
    share = sum(bool(re.fullmatch(r"I have X?\d+ cats\.", text)) for text in found) / len(found)
    assert share == pytest.approx(0.8, abs=0.07)


def test_a_batch_is_the_same_when_a_run_resumes_at_it(encoded, tokenizers):
    batches = Batches(encoded, 500, copying=CopyTraining(encoded, 0.5, 60))
    _, second = zip(range(2), batches.iterate(), strict=False)
    assert texts_of(second[1], tokenizers) == texts_of(next(batches.iterate(1)), tokenizers)
