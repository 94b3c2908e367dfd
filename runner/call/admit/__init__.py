"""Whether a planned call runs now, later, or not at all because its answer is known."""
