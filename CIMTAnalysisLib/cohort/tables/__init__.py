"""The last step: the tables and the report, which follow from the measurements and the decisions."""
