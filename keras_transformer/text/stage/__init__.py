"""The text stage: all that lies between a user's text and a model that translates one plain sentence."""
