import json
from types import SimpleNamespace

import pytest

import keras_transformer as kt
from keras_transformer.errors import DataError, SettingsError, TrainingError
from keras_transformer.runtime.results import Translation
from keras_transformer.training import back_translation
from keras_transformer.training.back_translation import TargetText, with_back_translations
from keras_transformer.training.cluster import Cluster
from keras_transformer.training.preparation import prepare
from keras_transformer.training.run_folder import RunFolder
from keras_transformer.training.settings import gather_reverse_settings
from keras_transformer.training.survey import survey_corpus
from keras_transformer.training.text_file import TextFile


def write(path, rows):
    path.write_text("".join((row if isinstance(row, str) else "\t".join(row)) + "\n" for row in rows), encoding="utf-8")
    return path


@pytest.fixture
def mocked(pairs, tmp_path, monkeypatch):
    """Back-translation by a table of answers, in parts of two lines. A line without an answer is an interruption."""
    state = SimpleNamespace(answers={}, asked=[], surveys=[], run=RunFolder(tmp_path / "run"))

    def search(sentences, beam):
        if not state.answers.keys() >= set(sentences):
            raise KeyboardInterrupt
        state.asked += sentences
        texts = [state.answers[sentence] for sentence in sentences]
        return [[Translation(text, 0.0, kt.Status(3 if text.endswith("…") else 0))] for text in texts]

    monkeypatch.setattr(back_translation, "PART_LINES", 2)
    monkeypatch.setattr(back_translation, "load_keras_translator", lambda path: SimpleNamespace(search=search))
    monkeypatch.setattr(back_translation, "weights_identity", lambda translator: "")
    corpus = kt.read_pairs(write(tmp_path / "real.tsv", pairs[:3]))
    real = survey_corpus(corpus, kt.read_pairs(write(tmp_path / "valid.tsv", [("你好。", "Hello.")])), 1)

    def start(lines, weights=None):
        text = TargetText([TextFile(write(tmp_path / "text.txt", lines))], {})
        state.run.back_translation.mkdir(parents=True, exist_ok=True)
        return with_back_translations(real, weights, text, state.run, lambda survey, *_: state.surveys.append(survey))

    state.start = start
    return state


def test_only_sound_pairs_are_kept_and_the_other_lines_are_listed(mocked, pairs):
    mocked.answers = {
        "It costs 1,200.": "要１２００。",
        "It costs 1978.": "要1987。",
        "On and on.": "又又又…",
        "hello": "嗨",
        "Hi there!": "你好！",
        "Nothing.": " ",
    }
    survey = mocked.start(["", *mocked.answers])
    assert [row[:2] for row in survey.training_rows("")] == [*pairs[:3], ("要１２００。", "It costs 1,200.")]
    listed = (mocked.run.back_translation / "left-out.tsv").read_text(encoding="utf-8").splitlines()
    assert [row.split("\t")[1] for row in listed[1:]] == ["3", "4", "5", "6", "7"]
    (reverse,) = mocked.surveys
    assert [row[:2] for row in reverse.training_rows("")] == [pair[::-1] for pair in pairs[:3]]
    assert (reverse.validation, survey.validation) == ([("Hello.", "你好。")], [("你好。", "Hello.")])


@pytest.mark.parametrize(
    ("source", "target", "is_kept"),
    [
        ("我有个木木木制。", "I have a wooden comb.", False),
        ("在一个一个一个座位上。", "On a seat.", False),
        ("Er ist sehr sehr sehr.", "He is very tall.", False),
        ("哈哈哈！", "Ha ha ha ha!", True),
        ("不，不，不，我不去。", "No, I won't go.", True),
        ("Ich weiß, dass sie nicht kann.", "I know that she can't.", True),
        ("La tienda va a abrir.", "The shop will open.", True),
        ("我让让让他走。", "I'll let him go.", False),
        ("谢谢你看看...", "Thanks for looking...", True),
        ("有1000个。", "There are 1000.", True),
    ],
)
def test_a_source_that_loops_is_left_out_unless_its_target_does_too(mocked, source, target, is_kept):
    mocked.answers = {"Fine.": "好。", target: source}
    assert ((source, target) in [row[:2] for row in mocked.start(mocked.answers).training_rows("")]) == is_kept


def test_the_vocabulary_has_the_words_of_the_target_text_but_not_of_its_translations(mocked):
    mocked.answers = {f"A piñata {word}.": "彩罐" for word in ("hangs", "swings", "breaks")}
    prepared = prepare(mocked.start(mocked.answers), {"copy_share": 0}, None, mocked.run, Cluster.detect(1))
    source, target = prepared.pairs.tokenizers
    assert "<0xE5>" in map(source.piece, source.segment("彩"))  # A character without a piece falls back on bytes.
    assert "<0xC3>" not in map(target.piece, target.segment("ñ"))


def test_it_goes_on_after_the_last_whole_part_and_real_pairs_make_a_third(mocked):
    lines = [f"Line {letter}." for letter in "abcdefghijklmnopqr"]
    mocked.answers = dict.fromkeys(lines[:4], "行")
    with pytest.raises(KeyboardInterrupt):
        mocked.start(lines)
    mocked.answers, mocked.asked = dict.fromkeys(lines, "行"), []
    assert [row.weight for row in mocked.start(lines).training_rows("")] == [3] * 3 + [1] * 18
    assert sorted(mocked.asked) == lines[4:]


def test_mistakes_are_named_before_any_training(mocked):
    with pytest.raises(SettingsError, match="a last one for the back-translated pairs"):
        mocked.start(["A line."], weights=[4])
    with pytest.raises(DataError, match="line 2: it has several cells"):
        mocked.start(["", "1276\teng\tLet us try."])
    mocked.run.model.touch()
    with pytest.raises(TrainingError, match="leave --target-text out"):
        mocked.start(["A line."])
    assert not mocked.surveys


def test_the_reverse_model_has_the_settings_that_suit_it(tmp_path):
    given = {"languages": "zh,en", "steps": 9, "weights": "4,1", "source_characters": "map.tsv", "dropout": 0.1}
    config = write(tmp_path / "reverse.toml", ["epochs = 2"])
    assert gather_reverse_settings(given, config) == {"languages": "en,zh", "epochs": 2, "dropout": 0.1}


@pytest.mark.slow
def test_one_command_trains_both_models_and_a_larger_budget_only_the_second(cli, pairs, tmp_path):
    write(tmp_path / "real.tsv", pairs[:300])
    write(tmp_path / "text.txt", [target for _, target in pairs[300:340]])
    write(tmp_path / "reverse.toml", ["steps = 60"])
    shape = "encoder_layers=1 decoder_layers=1 width=16 inner_width=16 batch_tokens=400 warmup_steps=5 copy_share=0"
    command = "train --data real.tsv --languages zh,en --target-text text.txt --reverse-config reverse.toml --out run"

    def train(steps):
        return cli(*command.split(), *(f"--set={setting}" for setting in shape.split()), "--steps", steps, cwd=tmp_path)

    done = train(2)
    assert done.returncode == 0, done.stderr
    reverse = kt.load_translator(tmp_path / "run/back-translation/reverse")
    assert (reverse.languages, kt.load_translator(tmp_path / "run").languages) == (("en", "zh"), ("zh", "en"))
    sources, targets = zip(*kt.read_pairs(tmp_path / "run/back-translation/pairs.jsonl"), strict=True)
    assert list(sources) == reverse.translate(targets, beam=1)
    assert f"parameters on {285 + len(sources)} pairs" in done.stderr  # One real pair in 20 is held out.

    done = train(3)
    assert "Resuming at step 2" in done.stderr and "other direction" not in done.stderr
    assert json.loads((tmp_path / "run/log.jsonl").read_bytes().splitlines()[-1])["step"] == 3
    write(tmp_path / "text.txt", ["Other text."])
    assert "the target text was 40 lines" in train(4).stderr
