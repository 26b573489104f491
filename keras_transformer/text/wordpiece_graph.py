"""BERT's tokenisation as TensorFlow operations. They hold no resource, so an export has nothing to track.

TensorFlow Text's own `BertTokenizer` gives other ids than the checkpoints' tokenizers: it folds case with NFKC, turns
control characters into spaces and splits "[MASK]". So only its WordPiece is used, on words that are prepared here.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import tensorflow as tf
import tensorflow_text as tf_text

from keras_transformer.errors import DataError

_LONGEST_WORD = 100  # In characters. A longer one is [UNK].
_SPACE = r"[\t\n\r\p{Z}]"
_INVISIBLE = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"[[:punct:]\p{P}]"
# Extension E starts at 2B820. The `tokenizers` library starts it at 2B920, and its ids are the ones to match.
_CHINESE = (
    r"[\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}"
    r"\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)


class WordPieceRules(Protocol):
    """The settings of a `WordPieceTokenizer`."""

    vocabulary: tuple[str, ...]
    lowercase: bool
    strip_accents: bool
    split_chinese: bool
    max_length: int
    pad_id: int


class WordPieceGraph:
    """What `WordPieceTokenizer` computes. `ids` maps each piece to its id."""

    def __init__(self, rules: WordPieceRules, ids: Mapping[str, int], special_tokens: Iterable[str]) -> None:
        self._rules, self._ids = rules, ids
        self._special = "|".join(map(re.escape, special_tokens))
        # TensorFlow Text refuses empty and repeated pieces. No word has a space, so these stand-ins never match.
        pieces = [piece if piece and ids[piece] == i else f" {i}" for i, piece in enumerate(rules.vocabulary)]
        # The first use may be inside a traced function, which the table must outlive.
        with tf.init_scope():
            self._wordpiece = tf_text.FastWordpieceTokenizer(
                pieces, max_bytes_per_word=4 * _LONGEST_WORD, token_out_type=tf.int32, no_pretokenization=True
            )

    @tf.autograph.experimental.do_not_convert
    def encode(self, sides: list[Any], truncate_to: int | None) -> dict[str, Any]:
        """Encode one batch of texts, or two batches as pairs."""
        texts = [_as_tensor(side) for side in sides]
        sizes = [tf.size(side) for side in texts]
        with _require(
            sizes[0] == sizes[-1], "There are {} texts and {} second texts. Give one for each.", sizes[0], sizes[-1]
        ):
            pieces = [self._pieces(side) for side in texts]
        added = len(pieces) + 1  # [CLS], and [SEP] after each text.
        if truncate_to is not None:
            pieces = _truncate(pieces, truncate_to - added)
        lengths = sum(side.row_lengths() for side in pieces) + added
        limit = self._rules.max_length
        row = _first(lengths > limit)
        advice = f"Split it, or ask for a cut with truncate_to={limit}."
        message = f"Text {{}} has {{}} tokens, and the model takes {limit}. {advice}"
        with _require(tf.size(row) == 0, message, tf.reduce_sum(row + 1), tf.reduce_sum(tf.gather(lengths, row))):
            start, end = (tf.fill([sizes[0], 1], self._ids[token]) for token in ("[CLS]", "[SEP]"))
        segments = [tf.concat([start, pieces[0], end], axis=1), *(tf.concat([p, end], axis=1) for p in pieces[1:])]
        numbers = [tf.zeros_like(segment) + number for number, segment in enumerate(segments)]
        outputs = {
            "ids": tf.concat(segments, axis=1).to_tensor(self._rules.pad_id),
            "segments": tf.concat(numbers, axis=1).to_tensor(),
        }
        return outputs if any(map(tf.is_tensor, sides)) else {key: value.numpy() for key, value in outputs.items()}

    def _pieces(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """string[batch] → int32[batch, (pieces)]."""
        row = _first(tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") != texts)
        with _require(tf.size(row) == 0, "Text {} is not valid UTF-8. Convert it.", tf.reduce_sum(row + 1)):
            # `regex_split` loses what follows a NUL, so another control character stands in for it.
            texts = tf.strings.regex_replace(texts, r"\x00", "\x01")
        # Special tokens count only as they are written, so they are set apart before the text changes.
        parts = tf_text.regex_split(texts, self._special, self._special)
        flat = parts.values
        spaced = tf.where(tf.strings.regex_full_match(flat, self._special), flat, self._space_words(flat))
        words = parts.with_values(tf.strings.split(spaced)).merge_dims(1, 2)
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _LONGEST_WORD
        return words.with_values(self._wordpiece.tokenize(tf.where(too_long, "[UNK]", words.values))).merge_dims(1, 2)

    def _space_words(self, texts: tf.Tensor) -> tf.Tensor:
        """Normalise texts, and leave spaces between their words."""
        replace = tf.strings.regex_replace
        texts = replace(replace(texts, _SPACE, " "), _INVISIBLE, "")
        if self._rules.split_chinese:
            texts = replace(texts, _CHINESE, r" \0 ")
        if self._rules.strip_accents:
            texts = replace(tf_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
        if self._rules.lowercase:
            # BERT lowers each letter alone. ICU would write ς at a word's end, and ı for I in a Turkish locale.
            texts = tf.strings.lower(tf.strings.lower(replace(texts, "Σ", "σ")), "utf-8")
        return replace(texts, _PUNCTUATION, r" \0 ")


def _as_tensor(texts: Any) -> tf.Tensor:
    if tf.is_tensor(texts):
        if texts.dtype != tf.string or texts.shape.rank not in (None, 1):
            raise DataError(f"The tokenizer takes string[batch], not {texts.dtype.name}{texts.shape}. Batch the texts.")
        return tf.ensure_shape(texts, [None])
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise DataError(f"The tokenizer takes a list of texts, not one {type(texts).__name__}. Pass [text].")
    encoded = []
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise DataError(f"Text {number} is a {type(text).__name__}. Give each text as a str.")
        encoded.append(text.encode("utf-8", "surrogatepass"))  # A lone surrogate is then refused as invalid.
    return tf.constant(encoded, tf.string)


def _truncate(sides: list[tf.RaggedTensor], room: int) -> list[tf.RaggedTensor]:
    """Keep `room` pieces a row. Where both texts of a pair are cut, an odd place goes to the longer, or the second."""
    if len(sides) == 1:
        return [sides[0][:, :room]]
    first, second = (side.row_lengths() for side in sides)
    half = (room + tf.cast(first > second, first.dtype)) // 2
    kept = tf.minimum(first, tf.maximum(room - second, half))
    return [
        tf.ragged.boolean_mask(side, tf.ragged.range(side.row_lengths()) < most[:, None])
        for side, most in zip(sides, (kept, room - kept), strict=True)
    ]


def _first(flags: tf.Tensor) -> tf.Tensor:
    """Return the index of the first true flag as int64[1], or int64[0] if there is none."""
    return tf.where(flags)[:1, 0]


def _require(condition: tf.Tensor, message: str, *values: tf.Tensor) -> Any:
    """Return a context whose operations run only if the condition holds. In a graph, the error is TensorFlow's."""
    if tf.executing_eagerly() and not condition:
        raise DataError(message.format(*map(int, values)))
    return tf.control_dependencies([tf.Assert(condition, [tf.strings.format(message, values)])])
