"""The importer of BERT checkpoints."""
