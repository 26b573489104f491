"""Translation speed and size beside CTranslate2. Run `python -m benchmarks.translate --help`."""
