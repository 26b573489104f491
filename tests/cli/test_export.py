import shutil


def test_export_quantises_and_checks_on_the_run_s_samples(cli, translator, model_file, tflite_file, pairs, tmp_path):
    shutil.copy(model_file, tmp_path)
    (tmp_path / "samples.txt").write_text("".join(f"{source}\n" for source, _ in pairs[:7]), encoding="utf-8")
    out = tmp_path / "m.tflite"
    done = cli("export", tmp_path, "--format", "tflite", "--quantize", "int8", "--beam", 1, "--out", out)
    assert (done.returncode, len(done.stderr.splitlines())) == (0, 1)
    assert "of 7 sample translations" in done.stderr
    # A weight takes one byte in place of four, and a narrow model has many scales and biases.
    assert tflite_file.stat().st_size - out.stat().st_size > 2 * translator.model.count_params()


def test_only_tflite_is_quantised(cli, model_file, tmp_path):
    done = cli("export", model_file, "--format", "saved_model", "--quantize", "int8", "--out", tmp_path / "1")
    assert done.returncode != 0
    assert "--format tflite" in done.stderr


def test_missing_samples_are_named(cli, model_file, tmp_path):
    done = cli("export", model_file, "--format", "tflite", "--samples", "no.txt", "--out", tmp_path / "m.tflite")
    assert done.returncode != 0
    assert "no.txt" in done.stderr
