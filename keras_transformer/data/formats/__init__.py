"""One reader for each way of storing a corpus. `corpus.read_pairs` is the way in."""
