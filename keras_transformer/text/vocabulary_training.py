"""Learn a SentencePiece unigram model from a stream of sentences, in bounded memory."""

import heapq
import io
import random
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import sentencepiece

from keras_transformer.errors import DataError, SettingsError
from keras_transformer.text.normalization import SPACE_MARK, light_normalizer, silence_sentencepiece
from keras_transformer.text.pieces import parse_model

SAMPLE_BYTES = 24_000_000
_BYTES_PER_SENTENCE = 100  # Bookkeeping, counted so that a corpus of very short lines is bounded too.
_LONGEST_SENTENCE = 2_000  # In characters. The start of a longer line says enough about its words.

_SPECIAL_IDS: dict[str, Any] = {"pad_id": 0, "unk_id": 1, "bos_id": 2, "eos_id": 3}
_RESERVED_PIECES = len(_SPECIAL_IDS) + 256
_SMALLEST_VOCABULARY = _RESERVED_PIECES + 4
_LARGEST_VOCABULARY = 1_000_000

_CHARACTER_COVERAGE = 0.9995  # The rarest characters stay bytes, so that a model sees byte pieces in training.
_ALPHABET_SHARE = 0.75  # The rest of the vocabulary is kept for pieces of several characters.
_UNLEARNABLE = "\0\u2585"  # The trainer rejects NUL, and skips any sentence that holds its own mark for "unknown".
_BOUNDARY = "<unk>"  # The trainer learns no piece across, or from, the name of a special piece.
_SCORE_STEP = 2**-7  # Sums are then exact down to -2¹⁷, which is thousands of pieces.
_THREADS = 4  # Fixed, because the thread count sets the order of the float sums and is stored in the model.


def train_unigram_model(
    sentences: Iterable[str], vocabulary_size: int, seed: int, characters: Mapping[str, str] | None = None
) -> bytes:
    """Return a serialised SentencePiece model of at most `vocabulary_size` pieces, which first maps `characters`."""
    if not isinstance(vocabulary_size, int) or not _SMALLEST_VOCABULARY <= vocabulary_size <= _LARGEST_VOCABULARY:
        raise SettingsError(
            f"The vocabulary size is {vocabulary_size!r}. Choose a whole number from {_SMALLEST_VOCABULARY} to "
            f"{_LARGEST_VOCABULARY:,}: bytes and special tokens alone take {_RESERVED_PIECES} pieces."
        )
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        raise DataError(f"A vocabulary is trained on many sentences, not one {type(sentences).__name__}. Pass a list.")

    sample = reservoir_sample(sentences, SAMPLE_BYTES, seed)
    if characters:
        table = str.maketrans(dict(characters))
        sample = [sentence.translate(table) for sentence in sample]
    silence_sentencepiece()
    normalizer = light_normalizer(characters)
    counts: Counter[str] = Counter()
    for sentence in sample:
        counts.update(normalizer.Normalize(sentence))
    if not counts:
        raise DataError("There is no text to train a vocabulary on: the corpus is empty or all blank.")

    # SentencePiece's own coverage setting stops at 98%, and fails if that many characters do not fit.
    alphabet = _choose_alphabet(counts, int(_ALPHABET_SHARE * (vocabulary_size - _RESERVED_PIECES)))
    hide_rare = {ord(character): _BOUNDARY for character in counts if character not in alphabet}
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.Train(
            sentence_iterator=(sentence.translate(hide_rare) for sentence in sample),
            model_writer=model,
            model_type="unigram",
            vocab_size=vocabulary_size,
            hard_vocab_limit=False,
            byte_fallback=True,
            split_digits=True,  # A model can then learn to copy any number, digit by digit.
            character_coverage=1.0,
            normalizer=normalizer,
            max_sentence_length=_LONGEST_SENTENCE * len(_BOUNDARY),
            num_threads=_THREADS,
            **_SPECIAL_IDS,
        )
    except (RuntimeError, ValueError) as error:
        raise DataError(f"SentencePiece cannot learn a vocabulary from this text: {error}") from error
    return _round_scores(model.getvalue())


def _round_scores(model_proto: bytes) -> bytes:
    """Round the log probabilities so that float32 adds them without error.

    Otherwise rounding decides between equally good segmentations ("0" "00" or "00" "0"), and the SentencePiece
    inside TensorFlow Text rounds differently from the Python package.
    """
    model = parse_model(model_proto)
    for piece in model.pieces:
        piece.score = round(piece.score / _SCORE_STEP) * _SCORE_STEP
    return model.SerializeToString(deterministic=True)


def reservoir_sample(sentences: Iterable[str], byte_limit: int, seed: int) -> list[str]:
    """Return a uniform sample that fits in `byte_limit`, in corpus order.

    Each sentence draws a priority, and the lowest priorities leave whenever the sample is too large.
    """
    draw = random.Random(seed).random
    kept: list[tuple[float, int, bytes]] = []
    size = 0
    lowest_admitted = 0.0
    for number, sentence in enumerate(sentences, 1):
        if not isinstance(sentence, str):
            raise DataError(f"Sentence {number} is of type {type(sentence).__name__}. Pass each sentence as a str.")
        priority = draw()
        if priority < lowest_admitted:
            continue
        try:
            encoded = sentence.lstrip()[:_LONGEST_SENTENCE].encode()
        except UnicodeEncodeError as error:
            raise DataError(f"Sentence {number} holds a lone surrogate. Check the corpus's encoding.") from error
        if not encoded:
            continue
        heapq.heappush(kept, (priority, number, encoded))
        size += len(encoded) + _BYTES_PER_SENTENCE
        while size > byte_limit:
            lowest_admitted, _, dropped = heapq.heappop(kept)
            size -= len(dropped) + _BYTES_PER_SENTENCE
    return [encoded.decode() for _, _, encoded in sorted(kept, key=lambda entry: entry[1])]


def _choose_alphabet(counts: Counter[str], limit: int) -> set[str]:
    """Return the characters that get a piece of their own: the most frequent, at most `limit` of them."""
    alphabet = {SPACE_MARK}
    uncovered = counts.total()
    tolerated = (1 - _CHARACTER_COVERAGE) * uncovered
    for character, count in counts.most_common():
        if len(alphabet) >= limit or uncovered <= tolerated:
            break
        if character not in _UNLEARNABLE:
            alphabet.add(character)
        uncovered -= count
    return alphabet
