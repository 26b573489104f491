"""BERT's tokenizer: its vocabulary and rules. TensorFlow is imported only when a text is tokenised."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import keras

from keras_transformer.base.settings import check_value
from keras_transformer.errors import SettingsError

if TYPE_CHECKING:
    from keras_transformer.text.wordpiece_graph import WordPieceGraph

SPECIAL_TOKENS = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}


@keras.saving.register_keras_serializable(package="keras_transformer")
class WordPieceTokenizer:
    """Turn texts into the inputs of a `Bert`, with TensorFlow Text.

    Args:
        vocabulary: the pieces in the order of their ids, with [PAD], [UNK], [CLS], [SEP] and [MASK] among them.
            A piece that continues a word starts with ##.
        lowercase: lower the text's case.
        strip_accents: remove combining marks. The default is the value of `lowercase`.
        split_chinese: make each Chinese character a word.
        max_length: the most tokens in one input, [CLS] and [SEP] included.

    >>> tokenizer = WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cafe", "##s"], lowercase=True)
    >>> tokenizer(["Cafés [MASK]", "tea"])["ids"].tolist()
    [[2, 5, 6, 4, 3], [2, 1, 3, 0, 0]]
    """

    def __init__(
        self,
        vocabulary: Iterable[str],
        *,
        lowercase: bool = False,
        strip_accents: bool | None = None,
        split_chinese: bool = True,
        max_length: int = 512,
    ) -> None:
        self.vocabulary = tuple(vocabulary)
        self.lowercase = lowercase
        self.strip_accents = lowercase if strip_accents is None else strip_accents
        self.split_chinese = split_chinese
        self.max_length = max_length
        for option in ("lowercase", "strip_accents", "split_chinese"):
            check_value(option, getattr(self, option), bool)
        check_value("max_length", max_length, int, least=3)
        # Of a piece that is listed twice, the later id counts, as in BERT's own code.
        self._ids = {piece: index for index, piece in enumerate(self.vocabulary)}
        if missing := [token for token in SPECIAL_TOKENS.values() if token not in self._ids]:
            raise SettingsError(f"The vocabulary lacks {', '.join(missing)}. Give all the pieces of a BERT vocabulary.")
        self.pad_id, self.mask_id = self._ids["[PAD]"], self._ids["[MASK]"]

    def __call__(self, texts: Any, second_texts: Any = None, *, truncate_to: int | None = None) -> dict[str, Any]:
        """Return `ids` and `segments`, int32 [batch, longest], of "[CLS] text [SEP]" and then "second text [SEP]".

        Lists of texts give NumPy arrays. String tensors [batch] give tensors, also in `tf.data` and `tf.function`.
        Invalid UTF-8 is refused. So is an input of more than `max_length` tokens, unless `truncate_to` asks to cut
        inputs to that many. They lose their ends, and of a pair the longer text loses first.
        """
        if truncate_to is not None:
            check_value("truncate_to", truncate_to, int, least=3, below=self.max_length + 1)
        return self._graph.encode([texts] if second_texts is None else [texts, second_texts], truncate_to)

    @functools.cached_property
    def _graph(self) -> "WordPieceGraph":
        from keras_transformer.text.wordpiece_graph import WordPieceGraph

        return WordPieceGraph(self, self._ids, SPECIAL_TOKENS.values())

    def get_config(self) -> dict[str, Any]:
        options = ("lowercase", "strip_accents", "split_chinese", "max_length")
        return {"vocabulary": list(self.vocabulary), **{option: getattr(self, option) for option in options}}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)
