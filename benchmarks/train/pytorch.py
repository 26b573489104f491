"""PyTorch's `nn.Transformer` at the same shape, with dropout in the same places and its fused Adam."""

from typing import Any

import torch
from torch import nn

from benchmarks.train.protocol import LEARNING_RATE, SMOOTHING, Batch, read_job, serve


class Model(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width = config["width"]
        self.embedding = nn.Embedding(config["vocabulary_size"], width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        angles = torch.arange(512)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
        self.positions = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        self.dropout = nn.Dropout(config["dropout"])
        self.transformer = nn.Transformer(
            width,
            config["num_heads"],
            config["encoder_layers"],
            config["decoder_layers"],
            config["inner_width"],
            config["dropout"],
            batch_first=True,
            norm_first=config["norm_first"],
        )
        # The paper has no dropout inside attention or the feed-forward network, and no norm after a post-norm stack.
        for module in self.transformer.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = config["attention_dropout"]
            elif isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
                module.dropout.p = config["activation_dropout"]
        if not config["norm_first"]:
            self.transformer.encoder.norm = self.transformer.decoder.norm = None

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        return self.dropout(self.embedding(ids) * self.embedding.embedding_dim**0.5 + self.positions[: ids.shape[1]])

    def forward(self, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        hidden = self.transformer(
            self.embed(source),
            self.embed(target),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(target.shape[1]),
            tgt_is_causal=True,
            src_key_padding_mask=source == 0,
            memory_key_padding_mask=source == 0,
        )
        return nn.functional.linear(hidden, self.embedding.weight)


def main() -> None:
    job = read_job()
    torch.set_num_threads(job["threads"])
    model = Model(job["config"])
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), eps=1e-9, fused=True)

    def loss_of(source: torch.Tensor, target: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        logits = model(source, target).flatten(0, 1)
        return nn.functional.cross_entropy(logits, labels.flatten(), ignore_index=0, label_smoothing=SMOOTHING)

    if job["compile"]:
        loss_of = torch.compile(loss_of, dynamic=True)

    def train(batches: list[Batch]) -> None:
        for batch in batches:
            loss = loss_of(*(torch.from_numpy(ids).long() for ids in batch))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    serve(train, sum(parameter.numel() for parameter in model.parameters()))


if __name__ == "__main__":
    main()
