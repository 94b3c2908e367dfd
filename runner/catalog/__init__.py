"""Where skills come from, and how they are found."""
