"""What `score` prints. Its scores are tested in test_search_options.py."""

import json
from unittest import mock

from keras_transformer.cli.models import ModelOptions
from keras_transformer.runtime.results import Scored, Status

CONTROLS = "a\x1b[2Jb\x9b2Jc\u202ed"


def test_controls_are_escaped_on_standard_output_and_kept_in_a_file(cli, tmp_path, monkeypatch):
    scorer = mock.Mock(languages=None, score_pairs=lambda pairs, _: [Scored(-1.0, Status.OK)] * len(pairs))
    monkeypatch.setattr(ModelOptions, "open", lambda *_: scorer)
    (tmp_path / "pairs.tsv").write_text(f"{CONTROLS}\t=1+1\n猫\tcat\n", encoding="utf-8")

    def score(*flags):
        return cli("score", "model.keras", "--data", "pairs.tsv", *flags, cwd=tmp_path)

    printed = score()
    assert printed.stdout == f"-1.0000\t{ascii(CONTROLS)[1:-1]}\t=1+1\n-1.0000\t猫\tcat\n"
    assert "printed as escapes: 1." in printed.stderr
    line = score("--json").stdout.splitlines()[0]
    assert line.isprintable() and json.loads(line)["source"] == CONTROLS
    assert score("--output", "scored.tsv").stderr == ""
    assert (tmp_path / "scored.tsv").read_text(encoding="utf-8").startswith(f"-1.0000\t{CONTROLS}\t=1+1\n")
