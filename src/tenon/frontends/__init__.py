"""Front ends: each subscribes to an agent's events and answers its UI calls."""
