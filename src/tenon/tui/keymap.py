"""What each key does, and how `[keybindings]` in settings changes it."""

from collections.abc import Mapping

from tenon.core.spelling import did_you_mean

ACTIONS = {
    "submit": ("enter", "Send; during a run, steer it"),
    "follow_up": ("alt+enter", "Send once the run is over"),
    "newline": ("shift+enter ctrl+j", "New line; so does \\ before Enter"),
    "interrupt": ("escape", "Interrupt, or close; twice opens /tree"),
    "dequeue": ("alt+up", "Take queued messages back"),
    "clear": ("ctrl+c", "Clear the editor, or interrupt; twice exits"),
    "exit": ("ctrl+d", "Exit, if the editor is empty"),
    "suspend": ("ctrl+z", "Suspend to the shell"),
    "complete": ("tab", "Complete a command or a file's name"),
    "search_history": ("ctrl+r", "Search what you sent before"),
    "external_editor": ("ctrl+g", "Write in $VISUAL or $EDITOR"),
    "paste_image": ("ctrl+v alt+v", "Attach the clipboard's image"),
    "expand_tools": ("ctrl+o", "Expand or collapse tool output"),
    "toggle_thinking": ("ctrl+t", "Collapse or show thinking"),
    "select_model": ("ctrl+l", "Pick a model"),
    "cycle_model": ("ctrl+p", "Go back to the previous model"),
    "cycle_mode": ("shift+tab", "Next mode: agent, plan, ask, edit"),
    "cycle_thinking": ("alt+t", "Next thinking level"),
    "up": ("up", "Up; from the first row, the previous message"),
    "down": ("down", "Down; from the last row, the next message"),
    "page_up": ("pageup", "A page up, in a list or dialog"),
    "page_down": ("pagedown", "A page down"),
    "left": ("left ctrl+b", "A character left"),
    "right": ("right ctrl+f", "A character right"),
    "word_left": ("alt+left ctrl+left alt+b", "A word left"),
    "word_right": ("alt+right ctrl+right alt+f", "A word right"),
    "line_start": ("home ctrl+a", "To the line's start"),
    "line_end": ("end ctrl+e", "To the line's end"),
    "delete_left": ("backspace shift+backspace", "Delete a character"),
    "delete_right": ("delete ctrl+d", "Delete the next character"),
    "delete_word_left": ("ctrl+w alt+backspace ctrl+backspace", "Cut a word"),
    "delete_word_right": ("alt+d", "Cut the next word"),
    "delete_to_start": ("ctrl+u", "Cut to the line's start"),
    "delete_to_end": ("ctrl+k", "Cut to the line's end"),
    "yank": ("ctrl+y", "Put back what was cut"),
    "undo": ("ctrl+_ ctrl+-", "Undo an edit to the text"),
}
MODIFIERS = ("ctrl", "alt", "shift", "super")
_NAMED = "enter escape tab backspace delete insert up down left right home end pageup pagedown space"
_SPELLINGS = {"esc": "escape", "return": "enter", "control": "ctrl", "meta": "alt", "option": "alt"}


def normalise(key: str) -> str | None:
    """A key as the decoder names it, or None if there is no such key."""
    *held, name = (_SPELLINGS.get(part, part) for part in key.lower().replace(" ", "").split("+"))
    known = len(name) == 1 or name in _NAMED.split() or name in [f"f{n}" for n in range(1, 13)]
    if not known or not set(held) <= set(MODIFIERS):
        return None
    return "+".join([*(each for each in MODIFIERS if each in held), name])


def needs_extended_keys(key: str) -> bool:
    """Whether a plain terminal sends the same bytes for it as for some other key."""
    *held, name = key.split("+")
    if "super" in held:
        return True
    if name in ("enter", "escape", "backspace", "tab"):
        return key != "shift+tab" and bool({"ctrl", "shift"} & set(held))
    return (
        len(name) == 1 and "ctrl" in held and ("shift" in held or name not in "abcdefgklnopqrstuvwxyz\\]^_")
    )


class Keymap:
    def __init__(self) -> None:
        self.configure({})

    def configure(self, settings: Mapping[str, str | list[str]]) -> list[str]:
        """A setting is named for an action, or for the key that an extension asked for. Returns mistakes."""
        self._keys = {action: keys.split() for action, (keys, _) in ACTIONS.items()}
        problems = []
        chosen = {}
        for name, value in settings.items():
            action = name if name in ACTIONS else normalise(name)
            given = [value] if isinstance(value, str) else value
            if action is None:
                problems.append(f"There is no key action {name!r}.{did_you_mean(name, ACTIONS)}")
            elif wrong := [key for key in given if normalise(key) is None]:
                problems.append(f"{wrong[0]!r}, set for {name}, is not a key like 'ctrl+k'.")
            else:
                chosen[action] = [key for key in map(normalise, given) if key]
        taken = {key for keys in chosen.values() for key in keys}
        self._keys = {name: [k for k in keys if k not in taken] for name, keys in self._keys.items()} | chosen
        return problems

    def keys(self, action: str) -> list[str]:
        return self._keys.get(action, [action])

    def bound_to(self, wanted: str) -> list[str]:
        """The key that an extension asked for, or those that the user moved it to."""
        name = normalise(wanted)
        return self.keys(name) if name else []

    def matches(self, key: str, action: str) -> bool:
        return key in self._keys.get(action, ())

    def label(self, action: str) -> str:
        return next(iter(self.keys(action)), "(no key)").replace("escape", "esc")
