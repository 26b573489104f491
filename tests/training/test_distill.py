import importlib.util
import json
import shutil
from pathlib import Path

import pytest
from ai_edge_litert import schema_py_generated as schema

import keras_transformer as kt
from keras_transformer.training.encoded import EncodedPairs
from keras_transformer.training.run_folder import RunFolder
from keras_transformer.training.survey import survey_corpus
from keras_transformer.translator.loading import load_translator

SCRIPT = Path(__file__).parents[2] / "training/distill.py"
STUDENT = ["encoder_layers=1", "width=16", "inner_width=16", "num_heads=2", "batch_tokens=400"]


@pytest.fixture
def distill():
    spec = importlib.util.spec_from_file_location("distill", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_student_learns_the_teachers_output_and_is_exported(python, model_file, translator, pairs, tmp_path):
    sources = [source for source, _ in pairs[:40]]
    sources.insert(3, "猫" * 200)
    rows = {"corpus.csv": [(source, "Unused.") for source in sources], "valid.csv": pairs[40:44]}
    for name, table in rows.items():
        text = "en,zh\n" + "".join(f'"{target}","{source}"\n' for source, target in table)
        (tmp_path / name).write_text(text, encoding="gb18030")
    corpus = ("--data", "corpus.csv", "--valid-data", "valid.csv", "--columns", "zh,en", "--encoding", "gb18030")
    options = ("--steps", 2, *(f"--set={setting}" for setting in STUDENT))
    done = python(SCRIPT, "--teacher", model_file, "--beam", 1, *corpus, *options, "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    answers = [(source, best) for source, (best,) in zip(sources, translator.search(sources, 1, 1), strict=True)]
    taught = [(source, best.text) for source, best in answers if best.status == kt.Status.OK]
    left_out = map(json.loads, (tmp_path / "out/left-out.jsonl").read_bytes().splitlines())
    assert [(row["source"], row["status"]) for row in left_out] == [(s, b.status) for s, b in answers if b.status]
    assert answers[3][1].status == kt.Status.TOO_LONG and len(taught) > 20

    run = RunFolder(tmp_path / "out/student")
    record = run.read_record()
    tokenizers = tuple(map(kt.Tokenizer.from_config, record.tokenizers))
    trained, expected = EncodedPairs.open(run.corpus, tokenizers), EncodedPairs.encode(taught, tokenizers, 256, print)
    assert trained.ids.tolist() == expected.ids.tolist()
    references = kt.read_pairs(tmp_path / "valid.csv", columns="zh,en", encoding="gb18030")
    assert record.inputs["validation data"] == survey_corpus(references, references, 1).identity["validation data"]
    assert record.settings["decoder_layers"] == 1

    student = load_translator(tmp_path / "out/student.tflite")
    beam = student.metadata.beam
    assert not student.search(sources[:1], beam, 1)[0][0].status.refused
    flat = schema.ModelT.InitFromPackedBuf((tmp_path / "out/student.tflite").read_bytes())
    assert schema.TensorType.INT8 in {tensor.type for graph in flat.subgraphs for tensor in graph.tensors}


def test_the_teacher_translates_only_the_parts_that_are_missing_or_changed(distill, tflite_file, pairs, tmp_path):
    distill.PART_LINES, run, started = 2, distill.run, []
    distill.run = lambda *arguments, **options: (started.append(arguments), run(*arguments, **options))
    teacher = Path(shutil.copy(tflite_file, tmp_path))

    def teach(count):
        started.clear()
        corpus = tmp_path / "corpus"
        corpus.write_text("".join(json.dumps({"source": s}) + "\n" for s, _ in pairs[:count]), encoding="utf-8")
        return list(distill.teach(teacher, [], corpus, tmp_path))

    first = teach(2)
    longer = teach(3)
    assert len(started) == 1 and longer[:2] == first and longer[2][0] == pairs[2][0]
    teacher.write_bytes(b"another teacher, and a damaged one")
    with pytest.raises(SystemExit, match="1"):
        teach(2)


def test_unfinished_and_empty_translations_are_left_out(distill, tmp_path):
    answers = {"a": ("A", 0), "b": ("B B B", 3), "c": (" ", 0)}
    distill.write_pairs([(s, {"translation": t, "status": status}) for s, (t, status) in answers.items()], tmp_path)
    assert list(kt.read_pairs(tmp_path / "train.jsonl")) == [("a", "A")]
    assert [row["source"] for row in distill.read_json_lines(tmp_path / "left-out.jsonl")] == ["b", "c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--teacher absent --valid-data train.jsonl --out out", "absent does not exist"),
        ("--teacher . --out out", "Pass --valid-data"),
        ("--teacher . --valid-data absent --out out", "absent does not exist"),
        ("--teacher . --valid-data train.jsonl --out .", "holds other files"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(python, tmp_path, options, message):
    (tmp_path / "train.jsonl").write_text('["a", "b"]\n', encoding="utf-8")
    done = python(SCRIPT, "--data", "train.jsonl", *options.split(), cwd=tmp_path)
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "train.jsonl").read_text(encoding="utf-8") == '["a", "b"]\n'
