"""The Transformer of "Attention Is All You Need" as Keras 3 layers, from corpus to shipped translator."""

from typing import TYPE_CHECKING

from keras_transformer.errors import KerasTransformerError
from keras_transformer.lazy import lazy_attributes, register_with_keras

if TYPE_CHECKING:
    from keras_transformer import export, layers, training
    from keras_transformer.data.batching import token_batches
    from keras_transformer.data.corpus import read_pairs
    from keras_transformer.decoding.options import SearchOptions
    from keras_transformer.inspection.weights import attention_weights
    from keras_transformer.models.bert import Bert
    from keras_transformer.models.bert_config import BertConfig
    from keras_transformer.models.config import TransformerConfig
    from keras_transformer.models.transformer import Transformer
    from keras_transformer.pretrained.bert import load_bert
    from keras_transformer.pretrained.marian import load_marian
    from keras_transformer.text.tokenizer import Tokenizer
    from keras_transformer.text.wordpiece import WordPieceTokenizer
    from keras_transformer.translation import Status, Translation
    from keras_transformer.translator import Translator
    from keras_transformer.translator_file import load_translator

__version__ = "0.1.0"
__all__ = [
    "Bert",
    "BertConfig",
    "KerasTransformerError",
    "SearchOptions",
    "Status",
    "Tokenizer",
    "Transformer",
    "TransformerConfig",
    "Translation",
    "Translator",
    "WordPieceTokenizer",
    "attention_weights",
    "export",
    "layers",
    "load_bert",
    "load_marian",
    "load_translator",
    "read_pairs",
    "token_batches",
    "training",
]

__getattr__ = lazy_attributes(
    __name__,
    {
        "Bert": "models.bert",
        "BertConfig": "models.bert_config",
        "SearchOptions": "decoding.options",
        "Status": "translation",
        "Tokenizer": "text.tokenizer",
        "Transformer": "models.transformer",
        "TransformerConfig": "models.config",
        "Translation": "translation",
        "Translator": "translator",
        "WordPieceTokenizer": "text.wordpiece",
        "attention_weights": "inspection.weights",
        "export": "",
        "layers": "",
        "load_bert": "pretrained.bert",
        "load_marian": "pretrained.marian",
        "load_translator": "translator_file",
        "read_pairs": "data.corpus",
        "token_batches": "data.batching",
        "training": "",
    },
)

register_with_keras(
    __name__,
    {
        "AdditiveAttention": "layers",
        "Bert": "models.bert",
        "CausalMask": "layers",
        "Decoder": "layers",
        "DecoderBlock": "layers",
        "Dropout": "layers.dropout",
        "Encoder": "layers",
        "EncoderBlock": "layers",
        "FeedForward": "layers",
        "FusedAdam": "training.optimizer",
        "LayerNorm": "layers.layer_norm",
        "LearnedPositions": "layers",
        "MultiHeadAttention": "layers",
        "OutputProjection": "layers",
        "PaddingMask": "layers",
        "PositionalEncoding": "layers",
        "ResidualNorm": "layers",
        "ScaledDotProductAttention": "layers",
        "SmoothedCrossEntropy": "training.loss",
        "TokenEmbedding": "layers",
        "Transformer": "models.transformer",
        "Translator": "translator",
        "WarmupSchedule": "training.schedule",
        "WordPieceTokenizer": "text.wordpiece",
    },
)
