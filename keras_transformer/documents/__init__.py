"""Subtitles, catalogues and markup: segments out, translations back. docs/documents.md is the manual."""
