"""The third step: readers accept, correct or reject clips, and audit each other."""
