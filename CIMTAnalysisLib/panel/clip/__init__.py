"""The sections of the panel that work on one clip."""
