"""Translate a whole document: its texts go through a translator in batches, and back into their places."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.destinations import check_output
from keras_transformer.base.terminal import progress_bar
from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions
from keras_transformer.documents.document import Document, Refusal
from keras_transformer.documents.formats import FORMATS, format_of
from keras_transformer.documents.segments import UnfitError
from keras_transformer.documents.stand_ins import PROTECTED_KINDS
from keras_transformer.errors import SettingsError
from keras_transformer.runtime.results import Status, Translation
from keras_transformer.runtime.text_translator import Terms, TextTranslator
from keras_transformer.text.target_languages import SEVERAL_LANGUAGES

_TEXTS_AT_ONCE = 64  # Enough to fill a batch, and few enough to keep the progress bar moving.


def translate_document(
    translator: TextTranslator,
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    beam: int | None = None,
    options: SearchOptions = NO_OPTIONS,
    glossary: Terms = None,
) -> list[Refusal]:
    """Translate the text of a file, and keep all else. Return the (line, reason) of each segment that kept its source.

    Each of those also gives a warning. A malformed file raises DataError, and nothing is written.

    Args:
        translator: anything that `load_translator` returns.
        input: the file to read.
        output: the file to write, in UTF-8. It may not be the input, or part of a model.
        format: html, markdown, srt, vtt, po, xliff or android. By default it follows from the input's suffix.
        encoding: for a file that is not UTF-8, and does not say what it is.
        beam: 1 is greedy search.
        options: sampling, and constraints on a translation's length and repeats.
        glossary: source terms with the translations that they must get.
    """
    input, output = Path(input), Path(output)
    check_output(output, [input])
    with input.open("rb") as file:
        if (format := format or format_of(input)) is None:
            raise SettingsError(
                f"The name {input} does not tell its format. Pass format= one of: {', '.join(FORMATS)}."
            )
        document = Document(file, str(input), format, encoding)
    with atomic_path(output) as draft:
        text, refusals = translated_text(translator, document, warnings.warn, beam, options, glossary=glossary)
        draft.write_bytes(text.encode())
    return refusals


def translated_text(
    translator: TextTranslator,
    document: Document,
    report: Callable[[str], None],
    beam: int | None = None,
    options: SearchOptions = NO_OPTIONS,
    *,
    prefix: str | None = None,
    glossary: Terms = None,
) -> tuple[str, list[Refusal]]:
    """Return the new file and its refusals. `report` gets a message for each, and for each translation that is cut."""
    translator.check_search(beam, 1, options, prefix)
    if translator.languages and translator.languages[1] != SEVERAL_LANGUAGES:
        document.set_target_language(translator.languages[1])
    lines = document.texts()
    if lines:
        translator.target_languages.ask(next(iter(lines)))
    found = _search(translator, list(lines), beam, options, prefix, glossary)

    def translation_of(text: str) -> str:
        if found[text].status.refused:
            raise UnfitError(translator.explain(text, found[text].status).removeprefix("not translated").lstrip(":. "))
        return found[text].text

    new_text, refusals = document.translated(translation_of)
    notes = [(line, f"kept its source: {reason}") for line, reason in refusals]
    for text, line in lines.items():
        if found[text].status == Status.REACHED_LIMIT:
            notes.append((line, translator.explain(text, Status.REACHED_LIMIT)))
    for line, note in sorted(notes):
        report(f"{document.name}, line {line}: {note}.")
    return new_text, refusals


def _search(
    translator: TextTranslator,
    texts: list[str],
    beam: int | None,
    options: SearchOptions,
    prefix: str | None,
    glossary: Terms,
) -> dict[str, Translation]:
    # Without the text stage, the model itself has to copy the stand-ins for markup.
    protect = (*translator.protect, *PROTECTED_KINDS) if translator.split else None
    texts = sorted(texts, key=len, reverse=True)  # Texts of like length waste little of a batch on padding.
    found: dict[str, Translation] = {}
    with progress_bar("Translating segments", len(texts)) as show:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = texts[start : start + _TEXTS_AT_ONCE]
            results = translator.search(
                batch, beam, options=options.after(start), prefix=prefix, glossary=glossary, protect=protect
            )
            found |= {text: best for text, (best, *_) in zip(batch, results, strict=True)}
            show(len(found))
    return found
