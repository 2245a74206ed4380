"""The user's sequence or volume: its frames, the header of its file, and its calibration."""
