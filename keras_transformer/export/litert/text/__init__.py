"""The tokenizer and the detokenizer in TFLite's builtin operators."""
