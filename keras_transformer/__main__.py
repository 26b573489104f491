"""`python -m keras_transformer` is the `keras-transformer` command."""

from keras_transformer.cli.main import main

main()
