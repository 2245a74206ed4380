"""The checks on a measurement. Each gives findings, or an error that refuses the clip."""
