"""Shows an analysis as markups, a table and plots, in the slice view and in layouts of its own."""
