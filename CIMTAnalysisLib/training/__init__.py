"""Recipes, fine-tuning and cross-validation. This is the only layer that imports torch."""
