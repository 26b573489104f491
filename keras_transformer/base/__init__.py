"""What every other package stands on: atomic writes, the terminal, lazy imports, checks of settings and versions."""
