import pytest
from document_cases import Shouter

import keras_transformer as kt
from keras_transformer.errors import DataError, SettingsError


@pytest.fixture
def translated(tmp_path):
    def run(content, translator=None, name="in.html", **arguments):
        (tmp_path / name).write_text(content, encoding="utf-8")
        refusals = kt.translate_document(translator or Shouter(), tmp_path / name, tmp_path / "out", **arguments)
        return (tmp_path / "out").read_text(encoding="utf-8"), refusals

    return run


def test_markup_and_terms_pass_the_text_stage_even_if_the_model_protects_nothing(translated):
    model = Shouter()
    model.protect = "none"
    found = translated("<p>Give <b>the cat</b> some <code>milk</code>. Then go.</p>", model, glossary={"cat": "Mieze"})
    assert found == ("<p>GIVE <b>THE Mieze</b> SOME <code>milk</code>. THEN GO.</p>", [])


def test_a_model_without_the_stage_translates_whole_segments(translated):
    model = Shouter()
    model.split = False
    assert translated("<p>One. Two.</p>", model) == ("<p>ONE. TWO.</p>", [])
    assert model.calls == [["One. Two."]]


def test_segments_go_through_in_batches_and_each_only_once(translated):
    model, lines = Shouter(), [f"Line {number}" for number in range(100)] * 2
    assert translated("\n\n".join(lines), model, "in.md")[0] == "\n\n".join(lines).upper()
    assert sorted(sentence for call in model.calls for sentence in call) == sorted(set(lines))
    assert len(model.calls) == 2


def test_a_refused_segment_keeps_its_source_and_a_cut_one_is_named(translated):
    with pytest.warns(UserWarning) as caught:
        text, refusals = translated("<p>One</p>\n<p>An endless one</p>\n<p>A cut one</p>")
    assert text == "<p>ONE</p>\n<p>An endless one</p>\n<p>A CUT ONE</p>"
    assert [line for line, _ in refusals] == [2]
    refused, cut = (str(warning.message) for warning in caught)
    assert "in.html, line 2: kept its source: a sentence is longer" in refused
    assert "in.html, line 3: the translation reached the length limit" in cut


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("in.srt", {}, DataError, "line 1"),
        ("in.txt", {}, SettingsError, "format="),
        ("in.txt", {"format": "docx"}, SettingsError, "choices"),
        ("in.md", {"beam": 0}, SettingsError, "beam"),
        ("out", {"format": "html"}, SettingsError, "replace the input"),
    ],
)
def test_a_mistake_leaves_an_earlier_output_alone(translated, tmp_path, name, arguments, error, message):
    (tmp_path / "out").write_text("text")
    with pytest.raises(error, match=message):
        translated("text", name=name, **arguments)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "text", "out": "text"}
