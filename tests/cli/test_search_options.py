"""The search's flags and `score`, as a user runs them."""

import json

import pytest

import keras_transformer as kt


def test_the_flags_reach_the_search(cli, model_file, translator, pairs, tmp_path):
    texts, prefixes = [pairs[0][0], pairs[0][0], pairs[1][0]], ["", "The", "A"]
    (tmp_path / "starts").write_text("\n".join(prefixes), encoding="utf-8")
    given = {
        "min_length": 6,
        "max_length": 9,
        "no_repeat_ngram": 1,
        "temperature": 3,
        "top_k": 9,
        "top_p": 0.9,
        "seed": 5,
    }
    flags = [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", value)]
    done = cli("translate", model_file, *flags, "--prefix-file", tmp_path / "starts", stdin="\n".join(texts).encode())
    expected = translator.search(texts, options=kt.SearchOptions(**given), prefix=prefixes)
    assert (done.returncode, done.stdout.splitlines()) == (0, [found[0].text for found in expected])


def test_prefixes_that_do_not_line_up_are_refused(cli, tflite_file, tmp_path):
    (tmp_path / "starts").write_text("a\nb\n", encoding="utf-8")
    done = cli("translate", tflite_file, "--prefix-file", tmp_path / "starts", stdin=b"a\nb\nc\n")
    assert (done.returncode, done.stdout) == (1, "")
    assert "3 lines, and there are 2 prefixes" in done.stderr


def test_score_prints_each_pair_and_accounts_for_the_rest(
    cli, model_file, saved_model_folder, translator, pairs, tmp_path
):
    rows = [pairs[0], ("🙂" * 11, "a"), (pairs[1][0], ""), (pairs[2][0], pairs[3][1]), ("\u200b", "\u200b")]
    for side, name in enumerate(("a.zh", "a.en")):
        (tmp_path / name).write_text("".join(f"{row[side]}\n" for row in rows), encoding="utf-8")
    first, last = (pytest.approx(score, abs=1e-3) for score in translator.score([rows[0], rows[3]]))
    files = "--source", "a.zh", "--target", "a.en"

    done = cli("score", model_file, *files, cwd=tmp_path)
    printed = [(float(score), *pair) for score, *pair in (line.split("\t") for line in done.stdout.splitlines())]
    assert printed == [(first, *rows[0]), (float("-inf"), *rows[1]), (last, *rows[3])]
    assert done.returncode == 1
    assert "a.zh, line 2: not scored" in done.stderr
    assert "(empty target): a.zh:3" in done.stderr
    assert "(no visible text): a.zh:5" in done.stderr

    objects = map(json.loads, cli("score", saved_model_folder, *files, "--json", cwd=tmp_path).stdout.splitlines())
    assert [(one["line"], one["score"], one["status"]) for one in objects] == [
        (1, first, 0),
        (2, None, 1),
        (4, last, 0),
    ]


def test_score_refuses_a_corpus_that_goes_the_other_way(cli, model_file, tmp_path):
    (tmp_path / "p.tsv").write_text("en\tzh\ncat\t猫\n", encoding="utf-8")
    done = cli("score", model_file, "--data", tmp_path / "p.tsv", "--per-token")
    assert (done.returncode, done.stdout) == (1, "")
    assert "--columns zh,en" in done.stderr


def test_a_tflite_file_cannot_score(cli, tflite_file, tmp_path):
    (tmp_path / "p.tsv").write_text("猫\tcat\n", encoding="utf-8")
    done = cli("score", tflite_file, "--data", tmp_path / "p.tsv")
    assert (done.returncode, done.stdout) == (1, "")
    assert "can only translate" in done.stderr
