"""What keys do: completion, dialogs, and sending a message."""
