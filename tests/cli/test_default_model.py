"""The packaged default model, and its export, which starts without TensorFlow."""

import json
from pathlib import Path

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.base.model_paths import DEFAULT_EXPORT, PACKAGED

RECORD = json.loads((Path(__file__).parents[1] / "stored/starter/record.json").read_text(encoding="utf-8"))
WITHOUT_TENSORFLOW = "import sys; sys.modules.update(tensorflow=None, keras=None); import keras_transformer as kt; "


@pytest.mark.parametrize("arguments", [[], ["zh-en", "--beam", "4", "--protect", "url"]])
def test_translate_needs_neither_a_model_nor_tensorflow(python, tmp_path, arguments):
    if not arguments:
        (tmp_path / "zh-en.tflite").touch()  # It takes the name's place, and not the default's.
    program = WITHOUT_TENSORFLOW + "from keras_transformer.cli.main import main; main()"
    done = python("-c", program, "translate", *arguments, stdin="我喜欢猫。\n".encode(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "I like cats.\n", "")


def test_python_finds_the_export_by_its_name(python, tmp_path):
    program = WITHOUT_TENSORFLOW + "print(kt.load_translator('zh-en.tflite').translate('我喜欢猫。<b>我很累。</b>'))"
    assert python("-c", program, cwd=tmp_path).stdout == "I like cats. <b>I'm very tired.</b>\n"


@pytest.mark.parametrize("flags", [["--beam", 1], ["--prefix", "I"], ["--max-length", 9], ["--n-best", 2]], ids=str)
def test_a_flag_that_the_export_lacks_gets_the_keras_model(cli, flags):
    done = cli("translate", "--text", "我喜欢猫。", "--json", *flags)
    assert json.loads(done.stdout)["translation"] == "I like cats."


def test_a_command_says_when_it_takes_the_packaged_export_for_a_missing_file(cli, tmp_path):
    done = cli("translate", "zh-en.tflite", "--text", "我喜欢猫。", cwd=tmp_path)
    assert (done.stdout, "comes with the package" in done.stderr) == ("I like cats.\n", True)


def test_a_folder_named_like_the_default_comes_first(cli, tmp_path):
    (tmp_path / "zh-en").mkdir()
    assert "model.keras does not exist" in cli("translate", "zh-en", "--text", "猫", cwd=tmp_path).stderr


def test_it_greets_reads_both_scripts_alike_and_copies_numbers():
    translate = kt.load_translator(PACKAGED[DEFAULT_EXPORT]).translate
    assert translate("你好。") == "Hello."
    assert translate("請問洗手間在哪裡？") == translate("请问洗手间在哪里？")
    assert "4827 pages" in translate("這本書有4827頁。")


def test_the_export_is_of_the_default_model_and_at_most_8_mb():
    texts, model = [line["text"] for line in RECORD["lines"]], kt.load_translator()
    assert isinstance(model, kt.Translator)
    export = kt.load_translator(PACKAGED[DEFAULT_EXPORT])
    assert np.equal(export.translate(texts), model.translate(texts)).mean() > 0.8
    assert (export.languages, export.protect) == (model.languages, model.protect)
    assert PACKAGED[DEFAULT_EXPORT].stat().st_size <= 8_000_000
