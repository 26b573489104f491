"""The Transformer of "Attention Is All You Need" as Keras 3 layers, from corpus to shipped translator."""

from typing import TYPE_CHECKING

from keras_transformer.base.lazy import lazy_attributes, register_with_keras
from keras_transformer.errors import KerasTransformerError

if TYPE_CHECKING:
    from keras_transformer import export, layers, training
    from keras_transformer.base.atomic import atomic_path
    from keras_transformer.base.model_paths import locate_model
    from keras_transformer.data.corpus import read_pairs
    from keras_transformer.decoding.options import SearchOptions
    from keras_transformer.inspection.weights import attention_weights
    from keras_transformer.models.bert.config import BertConfig
    from keras_transformer.models.bert.model import Bert
    from keras_transformer.models.config import TransformerConfig
    from keras_transformer.models.transformer import Transformer
    from keras_transformer.pretrained.bert.importer import load_bert
    from keras_transformer.pretrained.families import load_pretrained
    from keras_transformer.pretrained.marian.importer import load_marian
    from keras_transformer.runtime.documents import translate_document
    from keras_transformer.runtime.results import Status, Translation
    from keras_transformer.text.tokenizer import Tokenizer
    from keras_transformer.text.wordpiece import WordPieceTokenizer
    from keras_transformer.training.batching import token_batches
    from keras_transformer.translator.loading import load_translator
    from keras_transformer.translator.translator import Translator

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
    "atomic_path",
    "attention_weights",
    "export",
    "layers",
    "load_bert",
    "load_marian",
    "load_pretrained",
    "load_translator",
    "locate_model",
    "read_pairs",
    "token_batches",
    "training",
    "translate_document",
]

__getattr__ = lazy_attributes(
    __name__,
    {
        "Bert": "models.bert.model",
        "BertConfig": "models.bert.config",
        "SearchOptions": "decoding.options",
        "Status": "runtime.results",
        "Tokenizer": "text.tokenizer",
        "Transformer": "models.transformer",
        "TransformerConfig": "models.config",
        "Translation": "runtime.results",
        "Translator": "translator.translator",
        "WordPieceTokenizer": "text.wordpiece",
        "atomic_path": "base.atomic",
        "attention_weights": "inspection.weights",
        "export": "",
        "layers": "",
        "load_bert": "pretrained.bert.importer",
        "load_marian": "pretrained.marian.importer",
        "load_pretrained": "pretrained.families",
        "load_translator": "translator.loading",
        "locate_model": "base.model_paths",
        "read_pairs": "data.corpus",
        "token_batches": "training.batching",
        "training": "",
        "translate_document": "runtime.documents",
    },
)

register_with_keras(
    __name__,
    {
        "AdditiveAttention": "layers",
        "Bert": "models.bert.model",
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
        "RMSNorm": "layers.rms_norm",
        "RelativePositionBias": "layers.relative_positions",
        "ResidualNorm": "layers",
        "ScaledDotProductAttention": "layers",
        "SmoothedCrossEntropy": "training.loss",
        "TokenEmbedding": "layers",
        "Transformer": "models.transformer",
        "Translator": "translator.translator",
        "WarmupSchedule": "training.schedule",
        "WordPieceTokenizer": "text.wordpiece",
    },
)
