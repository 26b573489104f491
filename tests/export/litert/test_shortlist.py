import json

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import keras_transformer as kt
from keras_transformer.errors import DataError
from keras_transformer.export.litert.converter import convert
from keras_transformer.export.litert.passes.speed import rewrites_for
from keras_transformer.export.litert.shortlist import Shortlist
from keras_transformer.export.litert.writer import finish

CORPUS = ["I see the cat.", "You have a dog."]


@pytest.fixture(scope="module")
def untrained(pairs):
    """Random weights choose any piece that they may, so also those of the source."""
    tokenizer = kt.Tokenizer.train([side for pair in pairs for side in pair], 420)
    keras.utils.set_random_seed(1)
    shape = {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "inner_width": 32}
    model = kt.Transformer.from_preset("tiny", tokenizer.vocabulary_size, tie_output=False, output_bias=True, **shape)
    model.projection.bias.assign(keras.random.normal(model.projection.bias.shape, stddev=0.3))
    return kt.Translator(model, tokenizer, split=False, length_ratio=1, max_length=200)


@pytest.mark.slow
@pytest.mark.parametrize("beam", [1, 3])
def test_a_search_sees_the_softmax_over_the_usual_pieces_and_those_of_its_own_source(untrained, pairs, tmp_path, beam):
    graph, tokenizer = untrained.graph(), untrained.source_tokenizer
    shortlist, file = Shortlist.of(graph, CORPUS), tmp_path / "short.tflite"
    converted = convert(graph, untrained.metadata(beam, None), None, shortlist)
    file.write_bytes(finish(converted, graph, rewrites_for(graph), None, shortlist))
    run = Interpreter(str(file)).get_signature_runner("translate_ids")
    texts, copied = [" ".join(pair) for pair in pairs[:12]], 0
    usual = {*tokenizer.encode(" ".join(CORPUS)), tokenizer.start_id, tokenizer.end_id, graph.task(None).blank_id}

    for text, (in_a_batch,) in zip(texts, kt.load_translator(file).search(texts), strict=True):
        source = tokenizer.encode(text)
        found = run(ids=np.array(source, np.int32))
        ids = found["translation_ids"].tolist()
        inputs = {"source": np.array([[*source, tokenizer.end_id]]), "target": np.array([[tokenizer.start_id, *ids]])}
        logits = np.array(untrained.model(inputs))[0]
        logits[:, ~np.isin(np.arange(tokenizer.vocabulary_size), [*usual, *source])] = -np.inf
        chosen = logits[np.arange(len(logits)), [*ids, tokenizer.end_id]]
        total = np.sum(chosen - np.logaddexp.reduce(logits, axis=1))
        assert found["score"] == pytest.approx(total / ((6 + len(ids)) / 6) ** untrained.length_penalty, rel=1e-4)
        assert (in_a_batch.text, in_a_batch.score) == (tokenizer.decode(ids), pytest.approx(found["score"], rel=1e-4))
        copied += len(set(ids) - usual)
    assert copied > len(texts)


def test_separate_vocabularies_are_matched_by_their_pieces_text(translator):
    source, target = translator.tokenizers
    shortlist = Shortlist.of(translator.graph(), CORPUS)
    matched = {token: int(copy) for token, copy in enumerate(shortlist.copies) if copy >= 0}
    assert all(source.piece(token) == target.piece(copy) for token, copy in matched.items())
    assert set(source.encode("é")[-2:]) <= matched.keys()
    assert not {*matched.values()} & {*shortlist.usual.tolist(), target.pad_id, target.unknown_id}


@pytest.mark.parametrize("corpus", [[], ["", " "], "I see.", [("我", "I")]])
def test_a_corpus_with_no_sentences_is_refused(translator, corpus):
    with pytest.raises(DataError, match="shortlist"):
        Shortlist.of(translator.graph(), corpus)


@pytest.mark.slow
def test_the_command_writes_a_file_that_translates_as_before(cli, model_file, translator, pairs, tmp_path):
    (tmp_path / "corpus.en").write_text("".join(f"{english}\n" for _, english in pairs[100:]), encoding="utf-8")
    arguments = "export", model_file, "--shortlist", "corpus.en", "--no-split", "--out", "short.tflite", "--format"
    assert "--shortlist is for" in cli(*arguments, "saved_model", cwd=tmp_path).stderr
    assert cli(*arguments, "tflite", cwd=tmp_path).returncode == 0
    pieces = json.loads(cli("info", tmp_path / "short.tflite", "--json").stdout)["shortlist"]
    assert 10 < pieces < translator.tokenizers[1].vocabulary_size - 200
    texts = [chinese for chinese, _ in pairs[:50]]
    same = np.equal(kt.load_translator(tmp_path / "short.tflite").translate(texts), translator.translate(texts))
    assert same.mean() >= 0.9
