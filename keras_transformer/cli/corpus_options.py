"""The flags that name a corpus, shared by every command that reads one."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keras_transformer.base.terminal import say
from keras_transformer.errors import DataError

if TYPE_CHECKING:
    from keras_transformer.data.corpus import Corpus


def _files(flag: str, description: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar="FILE", help=f"{description} May be repeated.", readable=False)


Data = Annotated[list[Path] | None, _files("--data", "Pairs as TSV, CSV, JSON, Parquet, XLSX, TMX, PO, XLIFF or zip.")]
Source = Annotated[list[Path] | None, _files("--source", "Source sentences, one on each line.")]
Target = Annotated[list[Path] | None, _files("--target", "Their translations, line for line.")]
ValidData = Annotated[list[Path] | None, _files("--valid-data", "Validation pairs, in any format of --data.")]
ValidSource = Annotated[list[Path] | None, _files("--valid-source", "Validation source sentences.")]
ValidTarget = Annotated[list[Path] | None, _files("--valid-target", "Their translations, line for line.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--columns",
        metavar="A,B",
        help="The source and target columns, by name or by number from 1. Add --columns FILE=A,B for a file that "
        "needs its own.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The encoding of files that are not Unicode, such as gb18030."),
]
Separator = Annotated[
    str | None,
    typer.Option("--separator", metavar="S", help="What stands between cells, such as ; or tab. Default: found."),
]
Quoting = Annotated[
    str | None,
    typer.Option("--quoting", metavar="csv|none", help="Whether quotes enclose cells or are text. Default: found."),
]
Header = Annotated[
    str | None,
    typer.Option("--header", metavar="yes|no", help="Whether a table starts with its columns' names. Default: found."),
]
Tfds = Annotated[
    list[str] | None,
    typer.Option(
        "--tfds",
        metavar="NAME",
        help="A TensorFlow dataset. NAME:SPLIT reads another split than train. May be repeated.",
    ),
]

Files = Sequence[Path] | None

# A file with one of these is no plain text, nor cut into cells by tabs alone.
_CORPUS_SUFFIXES = ("csv", "json", "jsonl", "ndjson", "parquet", "xlsx", "tmx", "po", "xlf", "xliff", "zip")


@dataclass(frozen=True)
class CorpusFlags:
    """The flags that say how to read the files. They apply to the validation data too."""

    columns: Sequence[str] | None
    encoding: str | None
    separator: str | None
    quoting: str | None
    header: str | None

    def open(self, data: Files, source: Files, target: Files, tfds: Sequence[str] | None) -> "Corpus":
        """Open the corpus that the flags name."""
        from keras_transformer.data.corpus import read_pairs

        corpora = self._open_files("--", data, source, target)
        if tfds:
            corpora.append(read_pairs(tfds=tfds, columns=_columns_for(None, self.columns)))
        if not corpora:
            raise DataError("No corpus was given. Pass --data FILE, or --source FILE --target FILE, or --tfds NAME.")
        for flag in ("columns", "separator", "quoting", "header"):
            if getattr(self, flag) and not (data or tfds):
                say(f"Note: --{flag} does not apply to --source and --target, which are read as whole lines.")
        return reduce(operator.add, corpora).with_notes_to(say)

    def open_validation(self, data: Files, source: Files, target: Files) -> "Corpus | None":
        """Open the validation corpus that the flags name, if they name one."""
        corpora = self._open_files("--valid-", data, source, target)
        return reduce(operator.add, corpora).with_notes_to(say) if corpora else None

    def sentences_in(self, path: Path) -> list[str]:
        """Return both sides of a corpus, if the file is named like one. Else return what stands between its tabs."""
        from keras_transformer.data.files import InputFile
        from keras_transformer.training.text_file import TextFile

        if InputFile(path).suffix in _CORPUS_SUFFIXES:
            return [side for pair in self.open([path], None, None, None) for side in pair]
        return [cell for line in TextFile(path, self.encoding) for cell in line.cells]

    def _open_files(self, prefix: str, data: Files, source: Files, target: Files) -> list["Corpus"]:
        from keras_transformer.data.corpus import read_pairs

        if len(source or ()) != len(target or ()):
            raise DataError(
                f"Each {prefix}source needs one {prefix}target, but got {len(source or ())} and {len(target or ())}. "
                f"For a file that holds both sides, use {prefix}data."
            )
        read = partial(
            read_pairs, encoding=self.encoding, separator=self.separator, quoting=self.quoting, header=self.header
        )
        corpora = [read(path, columns=_columns_for(path, self.columns)) for path in data or ()]
        return [*corpora, read(source=source, target=target)] if source else corpora


def _columns_for(path: Path | None, columns: Sequence[str] | None) -> str | None:
    """Return the `FILE=A,B` that names `path`, or else the plain `A,B`."""
    own, shared = [], []
    for value in [columns] if isinstance(columns, str) else columns or ():
        file, _, pair = value.rpartition("=")
        if not file:
            shared.append(pair)
        elif not Path(file).exists():
            raise DataError(f"--columns {value} names a file that does not exist. Write its path as for --data.")
        elif path is not None and path.resolve() == Path(file).resolve():
            own.append(pair)
    if len(set(own)) > 1 or len(set(shared)) > 1:
        raise DataError("--columns was given twice for the same files. Give a file its own with --columns FILE=A,B.")
    return next(iter(own + shared), None)
