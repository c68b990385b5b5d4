"""Running commands under bubblewrap."""
