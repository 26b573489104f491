"""`read_pairs`: one way in for every format of parallel corpus."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

from keras_transformer.data.columns import Languages, names_among
from keras_transformer.data.files import InputFile, PathLike
from keras_transformer.data.formats.aligned import AlignedReader
from keras_transformer.data.formats.detect import open_reader
from keras_transformer.data.formats.reader import Note, Reader
from keras_transformer.data.formats.tfds import TfdsReader
from keras_transformer.data.languages import check_direction
from keras_transformer.data.limits import MAX_LINE_CHARACTERS
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.sentences import is_damaged, on_one_line
from keras_transformer.data.skipped import OnSkip, Skipped, SkipReport
from keras_transformer.errors import DataError

Paths = PathLike | Sequence[PathLike]


class Row(NamedTuple):
    """A pair and where it starts. For aligned files, `file` is the source file."""

    source: str
    target: str
    file: str
    line: int


@dataclass
class _Part:
    """A file, two aligned files or a dataset. It is not read until it is first needed."""

    name: str
    direction_is_given: bool  # The user, not the order in the file, chose which side is the source.
    open: Callable[[], Reader]

    @cached_property
    def reader(self) -> Reader:
        return self.open()


class Corpus:
    """Sentence pairs that are read from their files on each iteration. Get one from `read_pairs`; join two with `+`."""

    def __init__(self, parts: Sequence[_Part], on_note: Callable[[str], object] | None = None) -> None:
        self._parts, self._on_note, self._has_told = list(parts), on_note, False

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield `(source, target)`, and warn once at the end if rows were left out."""
        report = SkipReport()
        for row in self.rows(report):
            yield row[:2]
        if report.count:
            warnings.warn("; ".join(report.summary()), stacklevel=2)

    def __add__(self, other: "Corpus") -> "Corpus":
        return Corpus(self._parts + other._parts) if isinstance(other, Corpus) else NotImplemented

    def __repr__(self) -> str:
        return f"<Corpus of {self.name}>"

    @property
    def name(self) -> str:
        """The names of its files, for messages."""
        return ", ".join(part.name for part in self._parts)

    @property
    def languages(self) -> Languages | None:
        """The codes of the source and target languages, if the files tell them and do not disagree."""
        told = {part.reader.languages for part in self._parts} - {None}
        return told.pop() if len(told) == 1 else None

    def with_notes_to(self, on_note: Callable[[str], object]) -> "Corpus":
        """Return a corpus that tells `on_note` what it guessed, when first read. Otherwise doubts are warnings."""
        return Corpus(self._parts, on_note)

    def rows(self, on_skip: OnSkip | None = None) -> Iterator[Row]:
        """Yield each pair with its place, and call `on_skip` for each row that is left out."""
        for rows in rows_of_each_part(self, on_skip):
            yield from rows

    def _tell_notes(self) -> None:
        if not self._has_told:
            for note in [*(note for part in self._parts for note in part.reader.notes), *self._compare_directions()]:
                if self._on_note is not None:
                    self._on_note(f"{'Warning' if note.is_warning else 'Note'}: {note.text}")
                elif note.is_warning:
                    warnings.warn(note.text, stacklevel=4)
            self._has_told = True

    def _compare_directions(self) -> list[Note]:
        """Refuse files that run opposite ways, unless the user chose both ways, and warn of any other difference."""
        kinds: dict[tuple[Languages | None, bool], _Part] = {}
        for part in self._parts:
            kinds.setdefault((part.reader.languages, part.direction_is_given), part)
        notes = []
        for one, other in combinations(kinds.values(), 2):
            try:
                warning = check_direction(one.name, one.reader.languages, other.name, other.reader.languages)
            except DataError:
                if not (one.direction_is_given and other.direction_is_given):
                    raise
                warning = f"{one.name} and {other.name} go in opposite directions. Check that this is meant."
            if warning:
                notes.append(Note(warning, is_warning=True))
        return notes


def read_pairs(
    data: Paths | None = None,
    *,
    source: Paths | None = None,
    target: Paths | None = None,
    columns: str | Sequence[str | int] | None = None,
    encoding: str | None = None,
    tfds: str | Sequence[str] | None = None,
    separator: str | None = None,
    quoting: str | None = None,
    header: bool | str | None = None,
) -> Corpus:
    """Open a parallel corpus. It is streamed, and can be iterated any number of times.

    Args:
        data: One or more files that hold both sides: TSV, CSV, JSON, Parquet, XLSX, TMX, PO, XLIFF or zip.
        source: One or more files with a sentence on each line.
        target: As many files, whose lines translate those of `source`.
        columns: The source and target in `data` or `tfds`, by name or by number from 1: `"zh,en"`, `(2, 1)`.
            For files that need different ones, add corpora: `read_pairs(a, columns="2,1") + read_pairs(b)`.
        encoding: The encoding of the files that are not UTF-8, UTF-16 or UTF-32.
        tfds: One or more TensorFlow datasets, each with `:split` at the end for another split than `train`.
        separator: What stands between the cells of delimited text, such as `";"` or `"tab"`.
        quoting: `"csv"` if quotes enclose cells there, or `"none"` if they are text.
        header: Whether a table starts with its columns' names: `True` or `"yes"`, `False` or `"no"`.
            This and the two above are found from each file if they are left out.

    Raises:
        DataError: A file is missing or the arguments do not fit. Faults in a file are raised as it is read.
    """
    files, sources, targets = _as_files(data), _as_files(source), _as_files(target)
    if len(sources) != len(targets):
        raise DataError(f"Each source file needs its target file, but got {len(sources)} and {len(targets)}.")
    if not (files or sources or tfds):
        raise DataError("No corpus was given. Pass data, or source and target, or tfds.")
    if columns is not None and not (files or tfds):
        raise DataError("Aligned source and target files have no columns. Leave columns out, or pass the file as data.")
    options = ReadOptions.parse(columns, encoding, separator, quoting, header)
    is_named = bool(names_among(options.columns))
    parts = [_Part(file.name, is_named, partial(open_reader, file, options)) for file in files]
    for left, right in zip(sources, targets, strict=True):
        parts.append(_Part(f"{left.name} with {right.name}", True, partial(AlignedReader, left, right, encoding)))
    for name in [tfds] if tfds and isinstance(tfds, str) else tfds or []:
        parts.append(_Part(name, is_named, partial(TfdsReader, name, options.columns)))
    return Corpus(parts)


def rows_of_each_part(corpus: Corpus, on_skip: OnSkip | None = None) -> list[Iterator[Row]]:
    """Return the rows of each file, pair of aligned files or dataset, in the order of `read_pairs`'s arguments."""
    corpus._tell_notes()
    return [_usable_rows(part, on_skip) for part in corpus._parts]


def _as_files(paths: Paths | None) -> list[InputFile]:
    return [InputFile(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or [])]


def _usable_rows(part: _Part, on_skip: OnSkip | None) -> Iterator[Row]:
    report = SkipReport()

    def skip(skipped: Skipped) -> None:
        report(skipped)
        if on_skip is not None:
            on_skip(skipped)

    found = False
    for source, target, file, line in part.reader.records(skip):
        if len(source) > MAX_LINE_CHARACTERS or len(target) > MAX_LINE_CHARACTERS:
            raise DataError(
                f"{file}, line {line}: a side is longer than the limit of {MAX_LINE_CHARACTERS:,} characters. Split it."
            )
        source, target = source.strip(), target.strip()
        if not (source.isprintable() and target.isprintable()):  # A quick test that spares most rows the searches.
            if is_damaged(source) or is_damaged(target):
                skip(Skipped(file, line, "a NUL or a broken character"))
                continue
            source, target = on_one_line(source), on_one_line(target)
        if source and target:
            found = True
            yield Row(source, target, file, line)
        else:
            skip(Skipped(file, line, "empty target" if source else "empty source" if target else "both sides empty"))
    if not found:
        advice = f"{report.summary()[0]}. Check the file and --columns." if report.count else "It is empty."
        raise DataError(f"{part.name} has no sentence pairs. {advice}")
