"""The in-graph tokenizer and detokenizer against SentencePiece, through converted and quantised TFLite files."""

import functools
import io
import random

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keras_transformer.errors import ModelError
from keras_transformer.export.litert.text.bulk import BulkReader
from keras_transformer.export.litert.text.detokenizer import GraphDetokenizer
from keras_transformer.export.litert.text.tokenizer import GraphTokenizer
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.runtime.results import Status
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.text.vocabulary import vocabulary_model

LONGEST_INPUT = 8192
# Few letters give long pieces that overlap, and so many ties.
LETTERS = "0000aab  é猫猫，😀"
SPECIAL = "\0\t\n\x01\x85\xa0\u2028\u2581\u3000\ufeff\ufffd\u200d\u0301\u0323\u00a8eﬁ㍿ｶﾞ\u1100\u1161\u11a8<s>"
TEXTS = st.text() | st.text(LETTERS, max_size=200) | st.text(LETTERS + SPECIAL)
EDGE_BYTES = list(
    bytes.fromhex("00 0a 20 41 7f 80 81 85 8f 90 96 9f a0 a8 bd bf c0 c1 c2 df e0 e2 ed ef f0 f4 f5 fd fe ff")
)


def corpus():
    generator = random.Random(0)
    words = ["".join(generator.choices(LETTERS, k=generator.randint(2, 12))) for _ in range(3000)]
    return [" ".join(generator.choices(words, k=5)) for _ in range(3000)]


def foreign_tokenizer(**options):
    """By default NFKC, unrounded scores and no byte fallback, like an imported checkpoint's."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=iter([*corpus(), *["fi ガ 각 ẹ 株式会社"] * 50]),
        model_writer=model,
        **{"vocab_size": 1200, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2} | options,
    )
    return Tokenizer(model.getvalue())


def imported_tokenizer():
    """Its ids are shuffled, lack some of its pieces, and have tags and runs of characters that it does not know."""
    model = foreign_tokenizer()
    pieces = [model.piece(number) for number in range(3, model.vocabulary_size) if number % 9 or number < 30]
    pieces += [">>de<<", ">>de_CH<<", "s", "<s>", "\u200d\u200d", "s>s"]
    random.Random(0).shuffle(pieces)
    last = len(pieces) + 2
    special = {"end_id": 0, "unknown_id": 1, "pad_id": last, "start_id": last}
    vocabulary = vocabulary_model(model.model_proto, ["</s>", "<unk>", *pieces, "<pad>"], **special)
    return Tokenizer(model.model_proto, vocabulary_proto=vocabulary, target_language="de")


TOKENIZERS = {
    "ours": lambda: Tokenizer.train(corpus(), 1500),
    "imported": imported_tokenizer,
    "no rule": lambda: foreign_tokenizer(normalization_rule_name="identity", byte_fallback=True),
}


class Converted:
    """Both directions in one file, inside a condition as in an exported translator."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        encode, decode_rows = GraphTokenizer(tokenizer), GraphDetokenizer(tokenizer)

        def decode(ids):
            return decode_rows(tf.pad(ids, [[0, 1]], constant_values=decode_rows.end_id)[None])[:-1]

        @tf.function(input_signature=[tf.TensorSpec([None], tf.uint8), tf.TensorSpec([None], tf.int32)])
        def run(text, ids):
            refuse = tf.zeros([0], tf.int32), tf.constant(False)
            found, valid = tf.cond(tf.size(text) <= LONGEST_INPUT, lambda: encode(text)[:2], lambda: refuse)
            # LiteRT's Python binding cannot read an empty output that comes straight from a condition.
            found = tf.pad(found, [[0, 1]])[:-1]
            # The same ids twice, as the rows of a batch.
            ends = [decode_rows.end_id, decode_rows.nothing_id]
            rows = decode_rows(tf.stack([tf.concat([ids, ends], 0), tf.concat([ends[1:], ids, ends[:1]], 0)]))
            return {"found": found, "valid": valid, "decoded": decode(ids), "rows": rows, "round_trip": decode(found)}

        converter = tf.lite.TFLiteConverter.from_concrete_functions([run.get_concrete_function()], tf.Module())
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        self._run = Interpreter(model_content=converter.convert()).get_signature_runner()

    def __call__(self, text=b"", ids=()):
        return self._run(text=np.frombuffer(text, np.uint8), ids=np.array(ids, np.int32))


@functools.cache
def convert(name):
    return Converted(TOKENIZERS[name]())


@pytest.fixture(scope="module", params=TOKENIZERS)
def graph(request):
    return convert(request.param)


def assert_tokenizes_like_the_library(graph, text):
    result, ids = graph(text.encode()), graph.tokenizer.encode(text)
    assert result["valid"]
    assert result["found"].tolist() == ids
    assert result["round_trip"].tobytes().decode() == graph.tokenizer.decode(ids)


@settings(max_examples=250)
@given(TEXTS)
@example("")
@example(" \t\n")
@example("\u2581 \u2581a\u2581 \u2581")
@example("\0a\0")
@example("👩\u200d🚀\U0010ffff")
@example("e\u0323\u0301 \u1100\u1161\u11a8 \u00a8ｶﾞ")
def test_ids_equal_the_librarys(graph, text):
    assert_tokenizes_like_the_library(graph, text)


@given(st.lists(st.sampled_from([">>", "<<", ">>de<<", ">>de_CH<<", "de", "x" * 14, *"<>s a\u200d"])).map("".join))
@example(">>de_CH<<s a<s>as>sa<s><s>")
@example(">>de_CH<< ")
@example(">><<a")
@example(f">>{'x' * 28}<<a")
@example(f">>{'x' * 29}<<a")
def test_tags_and_unknown_runs_get_the_vocabularys_ids(text):
    assert_tokenizes_like_the_library(convert("imported"), text)


def test_ties_and_rounding_follow_the_library_on_long_text(graph):
    generator = random.Random(1)
    for length in [3000, *range(200)]:
        assert_tokenizes_like_the_library(graph, "".join(generator.choices(LETTERS + "0" * 20, k=length)))


def test_the_interpreter_recovers_after_the_other_branch(graph):
    assert not graph(b"a" * (LONGEST_INPUT + 1))["valid"]
    assert_tokenizes_like_the_library(graph, "0" * LONGEST_INPUT)
    assert_tokenizes_like_the_library(graph, "")


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


@given(st.binary() | st.lists(st.sampled_from(EDGE_BYTES)).map(bytes))
def test_valid_equals_pythons_strict_decoder(graph, data):
    assert graph(data)["valid"] == is_utf8(data)


def test_valid_is_exact_at_the_edges_of_every_byte_range():
    graph = convert("ours")
    for lead in [value for value in EDGE_BYTES if value >= 0xBF]:
        for second in (0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0):
            for tail in (b"", b"\x80", b"\xbf\xbf", b"\x80a", b"a\x80"):
                data = bytes([lead, second]) + tail
                assert graph(data)["valid"] == is_utf8(data), data


MOST_TOKENS = 150


@functools.cache
def bulk_reader(tokenizer):
    read = BulkReader(GraphTokenizer(tokenizer), tokenizer, MOST_TOKENS)
    traced = tf.function(lambda text: read(text)._asdict(), [tf.TensorSpec([None], tf.uint8)])
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced.get_concrete_function()], tf.Module())
    return Interpreter(model_content=converter.convert()).get_signature_runner()


def read_alone(tokenizer, sentence):
    """The source and the status, by the library."""
    if len(sentence) > 32 * MOST_TOKENS:
        return [tokenizer.end_id], Status.TOO_LONG
    if not is_utf8(sentence):
        return [tokenizer.end_id], Status.INVALID
    ids = tokenizer.encode(sentence.decode())
    if len(ids) > MOST_TOKENS:
        return [tokenizer.end_id], Status.TOO_LONG
    if ids and tokenizer.prompt_table.languages.fault(sentence.decode(), split=False):
        return [tokenizer.end_id], Status.INVALID
    return [*ids, tokenizer.end_id], Status.OK


TAGGED = st.tuples(st.sampled_from([">>de_CH<<", ">>de<< ", ">>xx<<", ">>de<"]), TEXTS).map("".join)
BROKEN = st.lists(st.sampled_from([0xFC, *(value for value in EDGE_BYTES if value != END_OF_TEXT)])).map(bytes)


@settings(max_examples=150)
@given(st.lists((TEXTS | TAGGED).map(str.encode) | BROKEN, min_size=1, max_size=12))
@example([b""])
@example([b"a ", b" ", "\u2581 \u2581".encode(), b"", "\u0301a".encode(), b"\xe7\x8c", b"\xab", b"\xed\xa0\x80"])
@example(
    [b" " * (32 * MOST_TOKENS) + b"a", b" " * (32 * MOST_TOKENS - 1) + b"a", b"a b " * MOST_TOKENS, b">>de", b"<<a"]
)
@example([b"0" * count for count in range(1, 80)])
def test_sentences_that_are_read_together_get_the_ids_and_statuses_that_they_get_alone(graph, sentences):
    text = np.frombuffer(bytes([END_OF_TEXT]).join([b"", *sentences, b""]), np.uint8)
    found = bulk_reader(graph.tokenizer)(text=text)
    sources = [ids.tolist() for ids in np.split(found["ids"], np.cumsum(found["counts"])[:-1])]
    expected = [read_alone(graph.tokenizer, sentence) for sentence in sentences]
    assert list(zip(sources, found["refusals"], strict=True)) == expected


@settings(max_examples=250)
@given(st.data())
def test_text_equals_the_librarys_for_any_ids(graph, data):
    library = sentencepiece.SentencePieceProcessor(
        model_proto=graph.tokenizer.vocabulary_proto or graph.tokenizer.model_proto
    )

    def spell(values):
        return [library.PieceToId(f"<0x{value:02X}>") for value in values]

    single = st.integers(0, len(library) - 1) | st.sampled_from(
        [0, 1, 2, library.PieceToId("\u2581"), *spell(EDGE_BYTES)]
    )
    character = st.sampled_from(SPECIAL + LETTERS).map(str.encode).map(spell)
    broken_by_end = character.map(lambda ids: [ids[0], graph.tokenizer.end_id, *ids[1:]])
    runs = data.draw(st.lists(st.lists(single, max_size=4) | character | broken_by_end))
    ids = [piece_id for run in runs for piece_id in run]
    result, expected = graph(ids=ids), graph.tokenizer.decode(ids).encode()
    assert result["decoded"].tobytes() == expected
    assert result["rows"].tobytes().split(bytes([END_OF_TEXT])) == [expected, expected, b""]


@pytest.mark.parametrize(
    "options", [{"model_type": "bpe"}, {"add_dummy_prefix": False}, {"user_defined_symbols": ["<sep>"]}]
)
def test_a_model_that_would_tokenize_differently_is_refused(options):
    with pytest.raises(ModelError):
        GraphTokenizer(foreign_tokenizer(**options))
