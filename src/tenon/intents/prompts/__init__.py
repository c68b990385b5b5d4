"""The system prompts, kept as text files."""

import os


def load_prompt(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), f"{name}.md"), encoding="utf-8-sig") as file:
        return file.read().strip()
