"""Keras callbacks for long runs. Those with `get_state` and `set_state` resume through `Checkpoints`."""
