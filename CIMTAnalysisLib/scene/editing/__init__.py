"""Turns what the user drags, draws or presses into corrections."""
