"""A Transformer of any configuration in NumPy, one sentence and one head at a time, from the papers' formulas."""

import math

import numpy as np

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "mish": lambda x: x * np.tanh(np.log1p(np.exp(x))),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "own>squared_relu": lambda x: np.maximum(x, 0) ** 2,
}


def value(weight):
    return weight.numpy().astype(float)


def dense(layer, x):
    return x @ value(layer.kernel) + (value(layer.bias) if layer.use_bias else 0)


def bucket(offset, bidirectional, buckets, max_distance):
    """T5's bucket of a key that lies `offset` after its query. The edges are found in whole numbers."""
    count = buckets // 2 if bidirectional else buckets
    distance, exact = abs(offset) if bidirectional else max(-offset, 0), count // 2
    wide = count - exact
    # Bucket exact + k starts at the distance exact · (max_distance / exact)^(k / wide).
    passed = sum(distance**wide * exact**k >= exact**wide * max_distance**k for k in range(1, wide))
    return (count if bidirectional and offset > 0 else 0) + (distance if distance < exact else exact + passed)


def rotated(x):
    """Multiply each pair (i, i + d/2), as a complex number, by exp(i · position / 10000^(2i/d))."""
    length, half = len(x), x.shape[1] // 2
    turned = (x[:, :half] + 1j * x[:, half:]) * np.exp(1j * np.outer(range(length), 10000 ** -(np.arange(half) / half)))
    return np.concatenate([turned.real, turned.imag], axis=1)


class Formulas:
    def __init__(self, model):
        self.model, self.config = model, model.config

    def logits(self, source, target):
        model, config = self.model, self.config
        memory = self.stack(model.encoder, self.embed(model.embed_source, source))
        hidden = self.stack(model.decoder, self.embed(model.embed_target, target), memory)
        assert config.tie_output
        return hidden @ value(model.target_embedding.table).T

    def score(self, source, output, start_id=2, end_id=3):
        logits = self.logits([*source, end_id], [start_id, *output])
        log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return log_probabilities[range(len(logits)), [*output, end_id]].sum() / ((6 + len(output)) / 6) ** 0.6

    def embed(self, path, ids):
        width = self.config.width
        x = value(path.embedding.table)[ids] * math.sqrt(width)
        if self.config.positions == "learned":
            return x + value(path.positions.table)[: len(ids)]
        if self.config.positions == "sinusoidal":
            angles = np.outer(range(len(ids)), 10000 ** -(np.arange(width) // 2 * 2 / width))
            return x + np.where(np.arange(width) % 2, np.cos(angles), np.sin(angles))
        return x

    def stack(self, stack, x, memory=None):
        is_decoder = memory is not None
        bias = np.zeros((self.config.num_heads, len(x), len(x)))
        if self.config.positions == "relative":
            sizes = self.config.relative_buckets, self.config.relative_max_distance
            buckets = [
                [bucket(key - query, not is_decoder, *sizes) for key in range(len(x))] for query in range(len(x))
            ]
            bias += value(stack.position_bias.table)[buckets].transpose(2, 0, 1)
        if is_decoder:
            bias[:, np.tri(len(x)) == 0] = -np.inf
        for block in stack.blocks:
            x = self.residual(block.self_attention_residual, x, self.self_attention, block.self_attention, bias)
            if is_decoder:
                x = self.residual(block.cross_attention_residual, x, self.attention, block.cross_attention, memory)
            x = self.residual(block.feed_forward_residual, x, self.feed_forward, block.feed_forward)
        return self.norm(stack.norm, x) if self.config.norm_first else x

    def residual(self, layer, x, sublayer, *arguments):
        if self.config.norm_first:
            return x + sublayer(self.norm(layer.norm, x), *arguments)
        return self.norm(layer.norm, x + sublayer(x, *arguments))

    def norm(self, layer, x):
        if type(layer).__name__ == "DynamicTanh":
            return np.tanh(x * value(layer.slope)) * value(layer.gain)
        if self.config.norm == "rms":
            return x / np.sqrt((x**2).mean(1, keepdims=True) + self.config.epsilon) * value(layer.gamma)
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + self.config.epsilon)
        return standard * value(layer.gamma) + value(layer.beta)

    def feed_forward(self, x, layer):
        if type(layer).__name__ == "Highway":
            return np.tanh(dense(layer.update, x)) / (1 + np.exp(-dense(layer.gate, x)))
        assert layer.inner_dense.use_bias == self.config.use_bias
        inner = ACTIVATIONS[self.config.activation](dense(layer.inner_dense, x))
        return dense(layer.output_dense, inner * dense(layer.linear_dense, x) if self.config.gated else inner)

    def self_attention(self, x, layer, bias):
        return self.attention(x, layer, x, bias, rotated if self.config.positions == "rotary" else np.asarray)

    def attention(self, x, layer, memory, bias=None, turn=np.asarray):
        config = self.config
        heads, shared = config.num_heads, config.num_key_value_heads or config.num_heads
        queries = np.split(dense(layer.query_dense, x), heads, axis=1)
        keys, values = (np.split(dense(part, memory), shared, axis=1) for part in (layer.key_dense, layer.value_dense))
        head_width = config.head_width or config.width // heads
        assert (queries[0].shape[1], layer.key_dense.use_bias) == (head_width, config.use_bias)
        outputs = []
        for head, query in enumerate(queries):
            group = head // (heads // shared)
            query, key = turn(query), turn(keys[group])
            if type(layer).__name__ == "CosineHeads":
                query, key = (part / np.sqrt((part**2).sum(1, keepdims=True) + 1e-6) for part in (query, key))
                query = 8 * query
            weights = np.exp(query @ key.T / math.sqrt(head_width) + (0 if bias is None else bias[head]))
            outputs.append(weights / weights.sum(1, keepdims=True) @ values[group])
        return dense(layer.output_dense, np.concatenate(outputs, axis=1))
