"""Rewrites of the converted flatbuffer. It needs linking and lowering, and those for int8 and speed are optional."""
