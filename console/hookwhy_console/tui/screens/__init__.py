"""The frames that views and documents are shown in, and the dialogues."""
