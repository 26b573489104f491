import json

import pytest

GLOSSARIES = {
    "terms.csv": "猫,Mr. Whiskers\r\n老师,Ms. Li\r\n",
    "reversed.csv": "en,zh\nMr. Whiskers,猫\nMs. Li,老师\n",
    "terms.tsv": "\ufeffsource\ttarget\n猫\tMr. Whiskers\n\n老师\tMs. Li\n",
}


@pytest.mark.parametrize("name", GLOSSARIES)
def test_translate_reads_a_glossary_as_it_reads_a_corpus(cli, tflite_file, tmp_path, name):
    (tmp_path / name).write_text(GLOSSARIES[name], encoding="utf-8")
    done = cli("translate", tflite_file, "--glossary", tmp_path / name, "--text", "老师看见猫。")
    assert (done.returncode, done.stdout.count("Mr. Whiskers"), done.stdout.count("Ms. Li")) == (0, 1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [("猫\tcat\n狗\tdog\n猫\tkitty\n", "line 3: The glossary translates"), ("猫\tcat\n狗\t\n鸟\tbird\n", "line 2")],
)
def test_a_faulty_row_of_a_glossary_is_named(cli, model_file, tmp_path, content, message):
    (tmp_path / "terms.tsv").write_text(content, encoding="utf-8")
    done = cli("translate", model_file, "--glossary", tmp_path / "terms.tsv", "--text", "猫")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_protect_and_no_split_decide_what_the_model_gets(cli, tflite_file):
    assert cli("translate", tflite_file, "--text", "14/05").stdout == "14/05\n"
    for flags in (["--protect", "url"], ["--no-split"]):
        assert json.loads(cli("translate", tflite_file, "--text", "14/05", "--json", *flags).stdout)["score"] < 0
    assert "--no-split turns off" in cli("translate", tflite_file, "--no-split", "--protect", "all").stderr
