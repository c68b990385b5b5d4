"""Running commands: their environment, processes and output."""
