"""Rewrites of the converted flatbuffer: linking and lowering, which it needs, and int8 and speed, which are optional."""
