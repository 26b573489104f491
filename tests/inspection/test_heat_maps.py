"""What the picture of the attention weights shows."""

import json
import warnings

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, image
from matplotlib.figure import Figure

from keras_transformer.errors import SettingsError
from keras_transformer.inspection.heat_maps import draw_attention
from keras_transformer.inspection.weights import AttentionWeights


def weights(source=("a", "b", "c"), target=("x", "y"), heads=2):
    random, s, t = np.random.default_rng(0), len(source), len(target)
    arrays = (random.random((2, heads, *shape)) for shape in ((s, s), (t, t), (t, s)))
    return AttentionWeights("", list(source), list(target), ["<s>", *target[:-1]], *arrays)


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.fixture
def figures(monkeypatch):
    """The figures that were saved. A missing glyph or a failed layout is an error."""
    saved, savefig = [], Figure.savefig

    def record(figure, *arguments, **options):
        saved.append(figure)
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            savefig(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", record)
    return saved


@pytest.mark.parametrize(
    ("kind", "layer", "rows", "columns"),
    [
        ("cross", None, "target", "source"),
        ("encoder", 1, "source", "source"),
        ("decoder", 2, "target", "decoder_inputs"),
    ],
)
def test_each_head_has_a_map_with_its_tokens(figures, tmp_path, kind, layer, rows, columns):
    given = weights()
    draw_attention(given, tmp_path / "a.png", kind, layer)
    *panels, _colour_bar = figures[0].axes
    for axes, expected in zip(panels, getattr(given, kind)[(layer or 2) - 1], strict=True):
        np.testing.assert_array_equal(axes.collections[0].get_array(), expected)
        assert (labels(axes.yaxis), labels(axes.xaxis)) == (getattr(given, rows), getattr(given, columns))
        assert axes.yaxis_inverted()


def test_labels_stay_text_whatever_the_users_settings(figures, tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        draw_attention(weights(["$x^2$", r"$\nonsense{$"]), tmp_path / "a.svg", head=2)
    assert [axes.get_title() for axes in figures[0].axes[:-1]] == ["head 2"]
    # Matplotlib names each glyph that it draws, and mathematics would have drawn no dollar sign.
    glyph = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_char_index(ord("$"))
    drawn = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert max(drawn.count(f'href="#DejaVuSans-{name:x}"') for name in (glyph, ord("$"))) == 4


def test_a_font_is_used_as_soon_as_it_is_installed_and_until_then_code_points_show(figures, tmp_path, monkeypatch):
    installed = [tmp_path / "damaged.ttf"]
    installed[0].write_bytes(b"no font")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(map(str, installed)))
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    assert draw_attention(weights(["▁猫", "é"]), tmp_path / "a.png", head=1) == {"猫"}
    assert labels(figures[0].axes[0].xaxis) == ["▁[U+732B]", "é"]

    font = FontBuilder(1000)
    font.setupGlyphOrder(names := [".notdef", "cat"])
    font.setupCharacterMap({ord("猫"): "cat"})
    font.setupGlyf({name: TTGlyphPen(None).glyph() for name in names})
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "One Cat", "styleName": "Regular"})
    font.setupPost()
    font.save(tmp_path / "cat.ttf")
    installed.append(tmp_path / "cat.ttf")
    assert draw_attention(weights(["▁猫", "é"]), tmp_path / "a.png", head=1) == set()
    assert labels(figures[1].axes[0].xaxis) == ["猫", "é"]


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (weights(), {"layer": 3}, "--layer from 1 to 2"),
        (weights(heads=4), {"head": 0}, "--head from 1 to 4"),
        (weights("a" * 200, "b" * 200, heads=4), {}, "Draw one with --head"),
    ],
)
def test_a_map_that_cannot_be_drawn_leaves_the_old_picture(tmp_path, given, options, message):
    (tmp_path / "a.png").write_text("old")
    with pytest.raises(SettingsError, match=message):
        draw_attention(given, tmp_path / "a.png", **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_command_draws_and_names_a_font_whatever_keras_is_set_to(
    cli_process, model_file, translator, pairs, tmp_path
):
    (tmp_path / "keras.json").write_text(json.dumps({"backend": "torch", "floatx": "float16", "nnx_enabled": True}))
    text = pairs[0][0].replace("。", "\U0010fffd。")  # No font has the last character for private use.
    done = cli_process(
        "attention", model_file, text, "--out", "a.png", cwd=tmp_path, KERAS_BACKEND="jax", KERAS_HOME=tmp_path
    )
    assert (done.returncode, done.stdout) == (0, translator.translate(text) + "\n")
    warning, wrote = done.stderr.splitlines()
    assert "\U0010fffd" in warning and "fonts-noto-cjk" in warning and wrote == "Wrote a.png."
    assert image.imread(tmp_path / "a.png").std() > 0


def test_the_command_does_not_write_over_what_is_no_picture(cli, model_file):
    done = cli("attention", model_file, "猫。", "--out", model_file)
    assert done.returncode == 1
    assert done.stderr.startswith("error: --out") and ".png" in done.stderr
