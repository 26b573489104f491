"""Find the corpus in a zip archive: one file, as ManyThings ships it, or a file for each language, as OPUS does."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZipFile

from keras_transformer.data.columns import Columns, choose_columns, list_cells
from keras_transformer.data.compression import CHUNK_BYTES, check_expansion, explaining_damage
from keras_transformer.data.files import InputFile
from keras_transformer.data.labels import read_label
from keras_transformer.errors import DataError

_NOT_A_CORPUS = re.compile(r"(^|/)(\.|__MACOSX/|(_about|readme|licen[cs]e|copying|info)(\.\w+)?$)|/$", re.IGNORECASE)


class Member(InputFile):
    def __init__(self, archive: InputFile, path: str) -> None:
        self.name, self._archive, self._member = f"{archive.name}/{path}", archive, path

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self._archive.open() as stream, explaining_damage(self.name), ZipFile(stream) as archive:
            yield io.BufferedReader(archive.open(self._member), CHUNK_BYTES)

    def chunks(self) -> Iterator[bytes]:
        """A member is not unpacked again, which would multiply the limit."""
        with self.open() as stream:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")


def corpus_in(file: InputFile, columns: Columns | None) -> list[InputFile]:
    """Return the file that holds both sides, or the source's and the target's. A workbook is itself that file."""
    with file.open() as stream, explaining_damage(file.name), ZipFile(stream) as archive:
        members = archive.infolist()
        if any(re.fullmatch(r"xl/.*\.xml", member.filename) for member in members):
            return [file]
        check_expansion(file.name, stream.seek(0, io.SEEK_END), sum(member.file_size for member in members))
    if any(member.flag_bits & 1 for member in members):
        raise DataError(f"{file.name} needs a password. Unpack it, and pass the files in it.")
    paths = sorted(member.filename for member in members if not _NOT_A_CORPUS.search(member.filename))
    sides = [path for path in map(PurePosixPath, paths) if _is_one_side(path)]
    if len(sides) > 1 and len({path.with_suffix("") for path in sides}) == 1:
        stem = str(sides[0].with_suffix(""))
        if all(path.startswith(stem) for path in paths):  # OPUS adds the sentences' ids and scores under this name.
            places = choose_columns(file.name, [path.suffix[1:] for path in sides], columns)
            return [Member(file, str(sides[place])) for place in places]
    if len(paths) == 1:
        return [Member(file, paths[0])]
    raise DataError(
        f"{file.name} holds {len(paths)} files ({list_cells(paths)}), and not one corpus or an XLSX workbook. "
        "Unpack it, and pass the files with --data, or --source and --target."
    )


def _is_one_side(path: PurePosixPath) -> bool:
    """Recognise `train.en` and `train.src`, and any code in a name such as `Tatoeba.en-kab.kab`."""
    code = path.suffix[1:]
    return bool(code) and (code in path.stem.rpartition(".")[2].split("-") or any(read_label(code) or ()))
