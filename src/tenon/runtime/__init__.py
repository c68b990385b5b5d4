"""`Agent`, and the scheduling that it delegates."""
