import re


def test_the_demo_learns_its_grammar_and_all_three_artefacts_show_it(cli_process, tmp_path):
    done = cli_process("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stderr
    corpus = (tmp_path / "demo/synthetic.tsv").read_text(encoding="utf-8")
    shown = re.findall(r"(\S+)  →", done.stdout)
    assert len(shown) == 5
    assert not any(source in corpus for source in shown)
    right = {path: int(count) for count, path in re.findall(r"(\d+) of 100 are exactly right with (\S+)", done.stdout)}
    assert list(right) == ["demo/run/model.keras", "demo/saved_model/1", "demo/demo.tflite"]
    assert min(right.values()) >= 90
