import pytest

from keras_transformer.data.corpus import read_pairs


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a name, and return its pairs and its skipped rows as {line: reason}."""

    def save_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        skipped = []
        pairs = [row[:2] for row in read_pairs(tmp_path / name, **options).rows(skipped.append)]
        return pairs, {row.line: row.reason for row in skipped}

    return save_and_read
