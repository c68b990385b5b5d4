"""What keys do: the keymap, completion, dialogs, and sending a message."""
