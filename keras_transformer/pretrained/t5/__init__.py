"""The importer of T5 checkpoints: T5, version 1.1, FLAN-T5, mT5 and MADLAD-400."""
