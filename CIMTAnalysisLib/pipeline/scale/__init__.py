"""The scale of a clip: its depth ruler, the part of the loop that has one scale, and the millimetres per pixel."""
