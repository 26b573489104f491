"""The importer of Marian (OPUS-MT) checkpoints."""
