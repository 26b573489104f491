import importlib.util
from pathlib import Path

import pytest
import sentencepiece

from keras_transformer.errors import SettingsError
from keras_transformer.training import metrics as scoring


def test_equal_scores_are_no_evidence_of_a_difference(pairs):
    references = [target for _, target in pairs[:30]]
    translations = references[:15] + references[:15]
    _, copy, better = scoring.bootstrap([translations, translations, references], references)
    for metric in ("bleu", "chrf"):
        assert (copy[metric].difference, copy[metric].p_value) == (0, 1)
        assert better[metric].difference == pytest.approx(100 - copy[metric].score)
        assert better[metric].p_value < 0.01


def test_plain_scores_draw_no_resamples(monkeypatch):
    monkeypatch.delattr("sacrebleu.significance._bootstrap_resample")
    assert scoring.score_translations(["a b c d"], ["a b c d"]).bleu == pytest.approx(100)


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("ฉันชอบแมวมาก", "char"),
        ("ຂ້ອຍມັກແມວຫຼາຍ", "char"),
        ("ខ្ញុំចូលចិត្តឆ្មា", "char"),
        ("ကျွန်တော်ကြောင်ကိုချစ်တယ်", "char"),
        ("ང་ཞི་མི་ལ་དགའ་པོ་ཡོད།", "char"),
        ("私はコーヒーが好きです。", "char"),
        ("我喜欢猫、狗和Keras。", "zh"),
        ("나는 작은 고양이를 아주 좋아한다", "13a"),
        ("The Thai for cat is แมว.", "13a"),
    ],
)
def test_a_copy_of_the_reference_scores_100_in_any_script(text, tokenizer):
    scores = scoring.score_translations([text], [text])
    assert scores.bleu == pytest.approx(100)
    assert f"tok:{tokenizer}|" in scores.signature


@pytest.mark.parametrize("name", ["13A", ""])
def test_an_unknown_tokenizer_is_refused_with_the_known_ones(name):
    with pytest.raises(SettingsError, match=r"It has: none, .*13a"):
        scoring.check_tokenizer(name)


@pytest.mark.parametrize(("language", "package"), [("ja", "MeCab"), ("ko", "mecab_ko")])
def test_a_tokenizer_whose_package_is_absent_says_what_to_install(language, package):
    if importlib.util.find_spec(package):
        pytest.skip(f"{package} is installed")
    with pytest.raises(SettingsError, match=rf"pip install sacrebleu\[{language}\]"):
        scoring.check_tokenizer(f"{language}-mecab")


@pytest.mark.parametrize("name", scoring.SPM_MODELS)
def test_a_sentencepiece_tokenizer_is_read_from_the_named_file_and_never_downloaded(name, pairs, tmp_path, monkeypatch):
    for module in ("keras_transformer.training.metrics", "sacrebleu.tokenizers.tokenizer_spm"):
        monkeypatch.setattr(f"{module}.SACREBLEU_DIR", str(tmp_path))
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.download_file", lambda *_: pytest.fail("a download"))
    with pytest.raises(SettingsError, match="Download https") as refusal:
        scoring.check_tokenizer(name)

    file = Path(str(refusal.value).partition(" to ")[2].removesuffix("."))
    file.parent.mkdir()
    file.write_bytes(b"half a download")
    with pytest.raises(SettingsError, match="cannot be used"):
        scoring.check_tokenizer(name)

    texts = [target for _, target in pairs[:20]]
    with file.open("wb") as writer:
        options = {"model_type": "char", "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=writer, **options)
    scoring.check_tokenizer(name)
    assert scoring.score_translations(texts, texts, name).bleu == pytest.approx(100)
