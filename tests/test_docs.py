"""The docs' examples run, and what the docs name exists."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import keras
import pytest
import typer

import keras_transformer as kt
from keras_transformer.base.model_paths import DEFAULT_EXPORT, PACKAGED
from keras_transformer.cli.main import app
from keras_transformer.translator.loading import load_translator

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *sorted(ROOT.glob("keras_transformer/*/README.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run(page, model_file, tflite_file, saved_model_folder, tmp_path, monkeypatch):
    (tmp_path / "runs/zh-en").mkdir(parents=True)
    shutil.copy(model_file, tmp_path / "runs/zh-en")
    shutil.copy(PACKAGED[DEFAULT_EXPORT] if page == ROOT / "README.md" else tflite_file, tmp_path / "zh-en.tflite")
    shutil.copytree(saved_model_folder, tmp_path / "serving/zh-en/1")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), namespace)
    assert namespace.keys() - {"__builtins__"}


def test_the_commands_in_docs_and_recipes_have_real_flags():
    texts = [block for page in PAGES for block in blocks(page, "(?:sh|console)")]
    texts += [path.read_text(encoding="utf-8").replace("\n#", "\n") for path in (ROOT / "training").glob("*.toml")]
    lines = re.findall(
        r"(?:^[ $]*|\| )keras-transformer ((?:\"[^\"\n]*\"|[^|>#\n])*)", "\n".join(texts).replace("\\\n", " "), re.M
    )
    assert len(lines) > 10
    for line in lines:
        command, arguments = typer.main.get_command(app), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context(line, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_architecture_page_names_real_files():
    names = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert names
    assert [name for name in names if not (ROOT / "keras_transformer" / name).exists()] == []


@pytest.mark.parametrize("package", [kt, kt.layers, kt.training, kt.export], ids=lambda package: package.__name__)
def test_the_listed_api_is_the_exported_one(package):
    row = re.search(rf"\| `{package.__name__}` \|(.*)", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
    exported = {name for name in package.__all__ if callable(getattr(package, name))}
    assert set(re.findall(r"`(\w+)`", row[1])) == exported


def test_the_reference_pages_are_current():
    for name, content in runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == content, "Run `make docs`."


def test_the_docstrings_examples_run():
    names = [module.name for module in pkgutil.walk_packages(kt.__path__, "keras_transformer.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    results = [doctest.testmod(module, extraglobs={"keras": keras}) for module in modules]
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)


def test_every_registered_class_can_be_loaded_before_its_module_is_imported(python):
    program = "import keras_transformer, keras; print(*keras.saving.get_custom_objects())"
    for name in (*kt.__all__, *kt.training.__all__):
        getattr(kt if name in kt.__all__ else kt.training, name)
    registered = {name for name in keras.saving.get_custom_objects() if name.startswith("keras_transformer>")}
    assert set(python("-c", program).stdout.split()) == registered


def test_the_plain_keras_script_trains_a_translator(python, pairs, tmp_path):
    (tmp_path / "p.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs[:20]), encoding="utf-8")
    done = python(ROOT / "training/fit.py", "p.tsv", "p.tsv", "model.keras", 2, cwd=tmp_path)
    first, second = map(float, re.findall(r"validation loss ([\d.]+)", done.stderr))
    assert second < first
    assert load_translator(tmp_path / "model.keras").model.config.encoder_layers == 4
