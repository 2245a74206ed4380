"""The first step: from a folder of clips to a manifest."""
