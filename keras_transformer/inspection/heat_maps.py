"""Draw matrices of attention weights side by side, with a token on each row and column."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from keras_transformer.base.atomic import atomic_path
from keras_transformer.errors import SettingsError
from keras_transformer.inspection.fonts import choose_fonts
from keras_transformer.text.normalization import SPACE_MARK

if TYPE_CHECKING:
    from keras_transformer.inspection.weights import AttentionWeights

# In inches: one weight, one letter of a label, a panel's title, and the figure's titles and colour bar.
_CELL, _LETTER, _TITLE, _MARGIN = 0.22, 0.075, 0.4, 0.9
_DPI, _PANELS_IN_A_ROW, _MOST_PIXELS = 100, 4, 50_000_000
_TITLES = {"encoder": "Encoder self-attention", "decoder": "Decoder self-attention", "cross": "Cross-attention"}


class _Axis(NamedTuple):
    title: str
    labels: Sequence[str]


def draw_attention(
    weights: "AttentionWeights", path: Path, kind: str = "cross", layer: int | None = None, head: int | None = None
) -> set[str]:
    """Write a map for each head of a layer, or for one head, atomically. Both count from 1.

    Returns the characters that no installed font has. The picture shows their code points.
    """
    array = getattr(weights, kind)
    for name, number, count in zip(("layer", "head"), (layer, head), array.shape, strict=False):
        if number is not None and not 1 <= number <= count:
            raise SettingsError(f"There is no {name} {number} here. Choose --{name} from 1 to {count}.")
    layer = layer or len(array)
    panels = {f"head {number}": map_ for number, map_ in enumerate(array[layer - 1], 1) if head in (None, number)}
    source, predicted = _Axis("source", weights.source), _Axis("token to predict", weights.target)
    rows, columns = {
        "encoder": (_Axis("token that attends", weights.source), source),
        "decoder": (predicted, _Axis("tokens so far", weights.decoder_inputs)),
        "cross": (predicted, source),
    }[kind]

    families, missing = choose_fonts("".join([*rows.labels, *columns.labels]))
    spelt = {ord(character): f"[U+{ord(character):04X}]" for character in missing}
    rows, columns = (_Axis(name, [label.translate(spelt) for label in labels]) for name, labels in (rows, columns))
    # The default style comes first, since a user's matplotlibrc could send the labels through LaTeX.
    with matplotlib.style.context(["default", {"font.family": families, "font.size": 9, "text.parse_math": False}]):
        figure = _figure(f"{_TITLES[kind]}, layer {layer} of {len(array)}", panels, rows, columns)
        with atomic_path(path) as draft, draft.open("wb") as file:
            figure.savefig(file, format=path.suffix[1:].lower())
    return missing


def _figure(title: str, panels: Mapping[str, np.ndarray], rows: _Axis, columns: _Axis) -> Figure:
    across = min(len(panels), _PANELS_IN_A_ROW)
    down = math.ceil(len(panels) / across)
    width, height = (
        count * (_CELL * max(len(axis.labels), 6) + _LETTER * max(map(_letters, other.labels)) + _TITLE) + _MARGIN
        for count, axis, other in ((across, columns, rows), (down, rows, columns))
    )
    if len(panels) > 1 and width * height * _DPI**2 > _MOST_PIXELS:
        raise SettingsError(f"{len(panels)} maps of so long a sentence do not fit in a picture. Draw one with --head.")
    figure = Figure((width, height), _DPI, layout="compressed")
    stacked = list(map(_stacked, columns.labels))
    for index, (name, weights) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, index, title=name, aspect="equal")
        cells = axes.pcolormesh(*(np.arange(size) for size in weights.shape[::-1]), weights, cmap="Blues", clim=(0, 1))
        axes.set_xticks(range(len(stacked)), [s or label for s, label in zip(stacked, columns.labels, strict=True)])
        for text, upright in zip(axes.get_xticklabels(), stacked, strict=True):
            text.set_rotation(0 if upright else 90)
        axes.set_yticks(range(len(rows.labels)), rows.labels)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    figure.colorbar(cells, ax=figure.axes, ticks=[0, 0.5, 1])
    figure.suptitle(title)
    figure.supxlabel(columns.title)
    figure.supylabel(rows.title)
    return figure


def _stacked(label: str) -> str:
    """Return Chinese written downwards, and nothing for other labels. Above it, the space mark would read as 一."""
    word = label.removeprefix(SPACE_MARK)
    return "\n".join(word) if all(map(_is_wide, word)) else ""


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def _letters(label: str) -> int:
    return len(label) + sum(map(_is_wide, label))
