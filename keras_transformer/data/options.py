"""What the user says about how to read a corpus. All that is left out is found from the file."""

from collections.abc import Sequence
from dataclasses import dataclass

from keras_transformer.data.charsets import check_encoding
from keras_transformer.data.columns import Columns, parse_columns
from keras_transformer.errors import DataError

_ANSWERS = {None: None, True: True, "yes": True, False: False, "no": False}


@dataclass(frozen=True)
class ReadOptions:
    columns: Columns | None = None
    encoding: str | None = None
    separator: str | None = None
    quoting: str | None = None
    header: bool | None = None

    @classmethod
    def parse(
        cls,
        columns: str | Sequence[str | int] | None,
        encoding: str | None,
        separator: str | None,
        quoting: str | None,
        header: bool | str | None,
    ) -> "ReadOptions":
        """Check the arguments of `read_pairs`."""
        check_encoding(encoding)
        if separator is not None and (not separator or set(separator) & set('"\r\n')):
            raise DataError(f"--separator takes what stands between cells, such as ; or tab, but got {separator!r}.")
        if quoting not in (None, "csv", "none"):
            raise DataError(f'--quoting takes csv or none, but got "{quoting}".')
        if header not in _ANSWERS:
            raise DataError(f'--header takes yes or no, but got "{header}".')
        separator = "\t" if separator in ("tab", r"\t") else separator
        return cls(None if columns is None else parse_columns(columns), encoding, separator, quoting, _ANSWERS[header])
