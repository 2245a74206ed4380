"""The manifest: which clip belongs to which subject, visit and site."""
