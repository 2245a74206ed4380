"""Plaque on both walls: finding and outlining it, and measuring an outline."""
