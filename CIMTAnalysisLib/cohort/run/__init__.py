"""The second step: measuring every clip of the manifest, unattended."""
