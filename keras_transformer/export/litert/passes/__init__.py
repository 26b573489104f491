"""Rewrites of the converted flatbuffer: linking, which it needs, and int8 and speed, which are optional."""
