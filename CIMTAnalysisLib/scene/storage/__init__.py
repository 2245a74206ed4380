"""What a saved scene holds of an analysis: its state, and references to the nodes that show it."""
