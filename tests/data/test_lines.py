import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import os
import tarfile
import tracemalloc
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_transformer.data import limits
from keras_transformer.data.lines import TOO_LONG, read_aligned_lines, read_lines
from keras_transformer.errors import DataError

LINES = ["桌上有茶。", "", "Grüße, «mon ami»", "Добрый день"]
TEXT = "".join(f"{line}\n" for line in LINES)
PACKERS = [gzip.compress, bz2.compress, lzma.compress]


def lines(data, **options):
    return list(read_lines(io.BytesIO(data), **options))


class Trickle(io.BytesIO):
    """Gives enough at first to show its format, and then a byte at a time."""

    def readinto(self, buffer):
        return super().readinto(memoryview(buffer)[: 1 if self.tell() else 8])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_unicode_encodings_and_line_endings_give_the_same_lines(encoding, mark, ending):
    assert lines((mark + TEXT.replace("\n", ending)).encode(encoding)) == LINES


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_characters_and_endings_may_be_split_between_reads(pack):
    assert list(read_lines(Trickle(pack(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))))) == LINES


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", []),
        (codecs.BOM_UTF8, []),
        (b"\n", [""]),
        (b"a", ["a"]),
        (b"a\n\n", ["a", ""]),
        (b"a\r\r\nb\r\r\n", ["a", "b"]),
        (b"a\r\n\x1a", ["a"]),
        (b"a\0b\nc\n", ["a\0b", "c"]),
        ("\ufeffa\n\ufeffb\n".encode(), ["a", "b"]),
        ("a\u2028b\x85c\fd\re\vf\ng\n".encode(), ["a\u2028b\x85c\fd\re\vf", "g"]),
    ],
)
def test_only_line_endings_end_a_line(data, expected):
    assert lines(data) == expected


def test_a_large_file_may_end_its_lines_with_cr():
    assert lines(b"some words\r" * 200_000) == ["some words"] * 200_000


def test_a_line_of_a_pipe_arrives_before_the_pipe_closes():
    read_end, write_end = os.pipe()
    os.set_blocking(read_end, False)  # A read too many then ends the lines instead of hanging the test.
    with os.fdopen(read_end, "rb") as stream, os.fdopen(write_end, "wb", buffering=0) as writer:
        arriving = read_lines(stream)
        for line in ["a", "", "茶"]:
            writer.write(f"{line}\n".encode())
            assert next(arriving) == line


def test_a_bad_byte_is_refused_with_its_line_however_far_down():
    with pytest.raises(DataError, match=r"line 30001: byte 0xff .*--encoding"):
        lines("größer\n".encode() * 30_000 + b"a\xffb\nc\n")


@pytest.mark.parametrize("keep_invalid", [False, True])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_cut_wide_file_is_blamed_for_that_and_not_as_utf8(encoding, keep_invalid):
    with pytest.raises(DataError, match=f"line 4: .* not valid {encoding}.*cut short"):
        lines(TEXT.encode(encoding)[:-3], keep_invalid=keep_invalid)


def test_keep_invalid_spoils_only_the_bad_line():
    assert lines(b"a\nb\xff\xe4\nc\n", keep_invalid=True) == ["a", "b\udcff\udce4", "c"]


@pytest.mark.parametrize(("text", "encoding"), [("桌上有一杯热茶。", "gb18030"), ("Süße Grüße", "cp1252")])
def test_a_legacy_encoding_is_read_only_when_named(text, encoding):
    with pytest.raises(DataError, match="--encoding"):
        lines(text.encode(encoding))
    assert lines(text.encode(encoding), encoding=encoding) == [text]
    assert lines(text.encode("utf-8"), encoding=encoding) == [text]


@pytest.mark.parametrize("name", ["utf-9", "zip", "rot13", "idna", ""])
def test_a_name_that_is_no_text_encoding_is_refused(name):
    with pytest.raises(DataError, match="is not an encoding"):
        lines(b"a\n", encoding=name)


@pytest.mark.parametrize("pack", PACKERS)
def test_joined_archives_are_read_whole_and_a_damaged_later_one_is_an_error(pack):
    packed = pack(TEXT.encode())
    assert lines(packed + packed) == lines(packed + packed + bytes(8)) == LINES * 2
    with pytest.raises(DataError):
        lines(packed + b"?" + packed[1:])


@pytest.mark.parametrize("pack", PACKERS)
def test_a_part_after_long_padding_is_never_lost_in_silence(pack):
    packed = pack(TEXT.encode())
    with contextlib.suppress(DataError):
        assert lines(packed + bytes(200_000) + packed) == LINES * 2


@pytest.mark.parametrize("pack", PACKERS)
def test_an_archive_cut_anywhere_is_an_error(pack):
    packed = pack(TEXT.encode())
    for size in range(4, len(packed)):
        with pytest.raises(DataError):
            lines(packed[:size])


def test_a_bomb_is_refused_before_its_first_line(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"a\n" * (4 << 20)) * 40)
    with pytest.raises(DataError, match="limit"):
        next(read_lines(tmp_path / "bomb.gz"))


def test_the_line_limit_is_exact_and_an_endless_line_meets_it():
    class Endless(io.BytesIO):
        def readinto(self, buffer):
            buffer[:] = b"a" * len(buffer)
            return len(buffer)

    assert len(lines(b"b\n" + b"a" * limits.MAX_LINE_CHARACTERS + b"\n")) == 2
    with pytest.raises(DataError, match=r"line 2: .*limit"):
        lines(b"b\n" + b"a" * (limits.MAX_LINE_CHARACTERS + 1) + b"\n")
    with pytest.raises(DataError, match=r"line 1: .*limit"):
        next(read_lines(Endless()))


def test_aligned_lines_keep_blanks_and_must_be_equally_many(tmp_path):
    for name, text in {"a": "1\n\n3\n", "b": "x\ny\n\n\n", "c": "x\ny\n"}.items():
        (tmp_path / name).write_text(text)
    assert read_aligned_lines(tmp_path / "a", tmp_path / "b") == (["1", "", "3"], ["x", "y", ""])
    with pytest.raises(DataError, match=r"c has 2 lines but .*a has 3"):
        read_aligned_lines(tmp_path / "c", tmp_path / "a")


@given(st.binary(max_size=40), st.sampled_from([None, "utf-16", "utf-32", "gbk", "iso2022_jp"]), st.booleans())
def test_any_bytes_give_lines_or_our_error(data, encoding, keep_invalid):
    try:
        assert not any("\n" in line for line in lines(data, encoding=encoding, keep_invalid=keep_invalid))
    except DataError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(("ending", "place"), [*product([b"\n", b"\r\n"], range(3)), (b"\r", 1), (b"\r", 2)])
@pytest.mark.parametrize("size", [1_000_001, 1_048_575, 1_048_576, 3_000_000])
def test_keep_invalid_puts_a_stand_in_for_an_overlong_line_and_goes_on(ending, size, place):
    given, expected = [b"a", b"b"], ["a", "b"]
    given.insert(place, (b"Go on. " * size)[:size])
    expected.insert(place, TOO_LONG)
    assert lines(ending.join(given), keep_invalid=True) == expected
    assert lines(ending.join(given) + ending, keep_invalid=True) == expected
    assert len(TOO_LONG) > 200_000 and TOO_LONG.isascii() and TOO_LONG.isalpha()


def test_an_overlong_line_is_passed_in_little_memory():
    stream = io.BytesIO(b"a" * (30 << 20) + b"\nb\n")
    tracemalloc.start()
    assert list(read_lines(stream, keep_invalid=True)) == [TOO_LONG, "b"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 << 20


@pytest.mark.parametrize("unit", [b"aa", b"\xff\xff", b"a\n"])
def test_keep_invalid_still_refuses_a_bomb_in_a_stream(unit):
    with pytest.raises(DataError, match="unpacks to over"):
        next(read_lines(io.BytesIO(gzip.compress(unit * (4 << 20)) * 40), keep_invalid=True))


@pytest.mark.parametrize("stream", [io.BytesIO, Trickle])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r\n\x1a"])
def test_a_final_lf_does_not_join_lines_that_end_with_cr(stream, end):
    assert list(read_lines(stream(b"a\rb\rc" + end))) == ["a", "b", "c"]


def test_aligned_files_that_mix_their_endings_are_refused(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(b"1\n2\r3\r4\n5\n")
    with pytest.raises(DataError, match=r"line 2: .*one ending"):
        read_aligned_lines(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize(("text", "encoding"), [("猫がいる。", "iso2022_jp"), ("고양이", "iso2022_kr")])
def test_iso_2022_is_read_only_when_named(text, encoding):
    data = b"plain\n" + f"{text}\n{text}\n".encode(encoding)
    with pytest.raises(DataError, match=f"--encoding .*{encoding}"):
        lines(data)
    assert lines(data, encoding=encoding) == ["plain", text, text]
    assert lines(data, encoding="utf-8") == data.decode().split("\n")[:-1]


def test_terminal_colours_are_not_iso_2022():
    assert lines(b"\x1b[31mred\x1b(B\x1b[m\n") == ["\x1b[31mred\x1b(B\x1b[m"]


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_archive_is_told_from_spanish(kind):
    with pytest.raises(DataError, match="archive, unpack it"):
        lines(tarfile.TarInfo("pairs.tsv").tobuf(kind))
    spanish = "Te va a gustar mucho.".rjust(257 + len("ustar mucho."))
    assert lines(spanish.encode()) == [spanish]
