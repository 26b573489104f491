"""Blocks in a row: what the encoder and the decoder have in common."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from keras import ops

from keras_transformer.base.settings import check_value
from keras_transformer.base.sizes import MOST_LAYERS
from keras_transformer.errors import SettingsError
from keras_transformer.layers.attention_positions import AttentionPositions
from keras_transformer.layers.block import Block
from keras_transformer.layers.multi_head_attention import MultiHeadAttention
from keras_transformer.layers.registry import Shape, Tensor
from keras_transformer.layers.relative_positions import BUCKETS, MAX_DISTANCE, RelativePositionBias
from keras_transformer.layers.residual import make_norm
from keras_transformer.layers.rotary_positions import rotary_positions

StackPositions = Literal["rotary", "relative"]


class Stack(Block):
    """With `norm_first` nothing has normalised the last block's output, so the stack does."""

    def __init__(
        self,
        num_layers: int,
        num_heads: int,
        inner_width: int,
        *,
        positions: StackPositions | None = None,
        relative_buckets: int = BUCKETS,
        relative_max_distance: int = MAX_DISTANCE,
        **options: Any,
    ) -> None:
        super().__init__(num_heads, inner_width, **options)
        check_value("num_layers", num_layers, int, most=MOST_LAYERS)
        if positions is not None:
            check_value("positions", positions, StackPositions)
        self.num_layers = num_layers
        self.positions = positions
        self.relative_buckets = relative_buckets
        self.relative_max_distance = relative_max_distance

    def _build_blocks(self, block_class: type[Block], *shapes: Shape, bidirectional: bool) -> None:
        self.blocks = [
            block_class(**self._options(), dtype=self.dtype_policy, name=f"block_{index}")
            for index in range(self.num_layers)
        ]
        for block in self.blocks:
            block.build(*shapes)
        if self.norm_first:
            self.norm = make_norm(self.norm_kind, self.epsilon, self.norm_layer, self.dtype_policy, shapes[0])
        if self.positions is not None:
            self._build_positions(self.blocks[0].self_attention, bidirectional)

    def _build_positions(self, attention: Any, bidirectional: bool) -> None:
        if not isinstance(attention, MultiHeadAttention):
            raise SettingsError(
                f'positions="{self.positions}" acts inside our MultiHeadAttention, and '
                f"{type(attention).__name__} is no subclass of it. Use sinusoidal or learned positions."
            )
        if self.positions == "rotary" and (attention.head_width or 0) % 2:
            raise SettingsError(f"Rotary positions need an even head width, not {attention.head_width}.")
        if self.positions == "relative":
            self.position_bias = RelativePositionBias(
                attention.num_heads,
                bidirectional,
                self.relative_buckets,
                self.relative_max_distance,
                dtype="float32",
                name="position_bias",
            )
            self.position_bias.build()

    def _attention_positions(
        self, query_positions: Callable[[], Tensor], key_positions: Callable[[], Tensor]
    ) -> AttentionPositions | None:
        """The positions [queries] and [keys] come as functions, so that a graph has them only if it needs them."""
        if self.positions == "rotary":
            return rotary_positions(query_positions(), self.blocks[0].self_attention.head_width)
        if self.positions == "relative":
            return AttentionPositions(bias=self.position_bias(query_positions(), key_positions()))
        return None

    def _maps(self) -> Shape:
        return self.num_layers, self.num_heads

    def _run_blocks(self, inputs: Tensor, *memory: Tensor, return_weights: bool, **options: Any) -> Any:
        def each_position() -> Tensor:
            return ops.arange(ops.shape(inputs)[1], dtype="int32")

        if (positions := self._attention_positions(each_position, each_position)) is not None:
            options["positions"] = positions
        if not return_weights:
            for block in self.blocks:
                inputs = block(inputs, *memory, **options)
            return self._finish(inputs)
        found: list[Sequence[Tensor]] = []
        for block in self.blocks:
            inputs, *weights = block(inputs, *memory, return_weights=True, **options)
            found.append(weights)
        return self._finish(inputs), *(ops.stack(kind, axis=1) for kind in zip(*found, strict=True))

    def _finish(self, outputs: Tensor) -> Tensor:
        return self.norm(outputs) if self.norm_first else outputs

    def get_config(self) -> dict[str, Any]:
        own = ("num_layers", "positions", "relative_buckets", "relative_max_distance")
        return {**super().get_config(), **{name: getattr(self, name) for name in own}}
