"""The boxes of the paper's Figure 1, each a Keras layer that works alone in a functional model."""

from keras_transformer.layers.additive_attention import AdditiveAttention
from keras_transformer.layers.attention import ScaledDotProductAttention
from keras_transformer.layers.decoder import Decoder, DecoderBlock
from keras_transformer.layers.encoder import Encoder, EncoderBlock
from keras_transformer.layers.feed_forward import FeedForward
from keras_transformer.layers.learned_positions import LearnedPositions
from keras_transformer.layers.masks import CausalMask, PaddingMask
from keras_transformer.layers.multi_head_attention import MultiHeadAttention
from keras_transformer.layers.output_projection import OutputProjection
from keras_transformer.layers.positional_encoding import PositionalEncoding
from keras_transformer.layers.residual import ResidualNorm
from keras_transformer.layers.token_embedding import TokenEmbedding

__all__ = [
    "AdditiveAttention",
    "CausalMask",
    "Decoder",
    "DecoderBlock",
    "Encoder",
    "EncoderBlock",
    "FeedForward",
    "LearnedPositions",
    "MultiHeadAttention",
    "OutputProjection",
    "PaddingMask",
    "PositionalEncoding",
    "ResidualNorm",
    "ScaledDotProductAttention",
    "TokenEmbedding",
]
