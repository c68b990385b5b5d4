"""How things look: the blocks of the conversation, the footer, and themes."""
