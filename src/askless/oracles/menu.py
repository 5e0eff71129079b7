"""The prompt under a question: a key for each class, or a search when classes are many."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import Output

from askless.base.text import printable
from askless.schema.questions import Label

DIGITS = "1234567890"
MATCHES = 9
KEY, FAINT = "bold fg:ansicyan", "fg:ansibrightblack"


class Command(Enum):
    SKIP = "s"
    UNDO = "u"
    QUIT = "q"


@dataclass(frozen=True)
class Choice:
    label: Label
    is_new: bool = False


def keys_for(classes: Sequence[Label]) -> dict[str, Label]:
    """A class named by a digit gets that digit: pressing 1 must never mean the class 0.

    >>> keys_for(["spam", "ham"]), keys_for([0, 1, "other"])
    ({'1': 'spam', '2': 'ham'}, {'0': 0, '1': 1, '2': 'other'})
    """
    names = [str(label) for label in classes]
    spare = (digit for digit in DIGITS if digit not in names)
    return {
        name if name in set(DIGITS) else next(spare): label
        for name, label in zip(names, classes, strict=True)
    }


class Menu:
    """Lists `keys`, with nothing selected. With `typing`, letters search all `classes`.

    A `closed` menu takes no new class.
    """

    def __init__(
        self,
        keys: dict[str, Label],
        classes: Sequence[Label],
        *,
        typing: bool = False,
        closed: bool = False,
    ) -> None:
        self._listed, self._classes = list(keys.values()), classes
        self._always_typing, self._closed = typing, closed
        # A digit cannot both choose a class and begin another's name.
        begins_name = any(
            str(c)[0].isdigit() and (str(c) not in keys or len(str(c)) > 1) for c in classes
        )
        self._keys = {} if typing and begins_name else keys
        self._naming = False
        self._text = ""
        self._selected: int | None = None

    def run(self, output: Output) -> Choice | Command:
        bindings = KeyBindings()
        for typed in (Keys.Any, Keys.BracketedPaste):
            bindings.add(typed)(self._on_key)
        for key in ("enter", "c-j", "backspace", "up", "down", "escape", "c-c", "c-d"):
            bindings.add(key, eager=True)(self._on_key)
        control = FormattedTextControl(self._render, show_cursor=False)
        app: Application[Choice | Command] = Application(
            Layout(Window(control, wrap_lines=True, dont_extend_height=True)),
            key_bindings=bindings,
            erase_when_done=True,
            output=output,
        )
        app.ttimeoutlen = 0.05
        try:
            return app.run()
        except EOFError:
            return Command.QUIT

    def _on_key(self, event: KeyPressEvent) -> None:
        key = event.key_sequence[-1].key
        if key == Keys.BracketedPaste:
            self._type(" ".join(event.data.split()) if self._typing else "")
        elif (outcome := self.press(key.value if isinstance(key, Keys) else key)) is not None:
            event.app.exit(result=outcome)

    @property
    def _typing(self) -> bool:
        return self._always_typing or self._naming

    def press(self, key: str) -> Choice | Command | None:
        """Handles one key, named as prompt_toolkit names it. Returns the answer, if it is one."""
        # While letters are typed as text, the commands take Ctrl.
        command = key.removeprefix("c-") if key.startswith("c-") or not self._typing else None
        if key in ("c-c", "c-d"):
            return Command.QUIT
        if command in [each.value for each in Command]:
            return Command(command)
        if key in self._keys and not self._text and not self._naming:
            return Choice(self._keys[key])
        if command == "n" and not self._closed:
            self._naming = True
        elif key == "escape":
            self._naming, self._text, self._selected = False, "", None
        elif self._typing:
            return self._edit(key)
        return None

    def _edit(self, key: str) -> Choice | None:
        choices = self._choices()
        if key in ("c-m", "c-j") and self._selected is not None:
            return choices[self._selected]
        if key in ("up", "down") and choices:
            start = self._selected if self._selected is not None else -(key == "down")
            self._selected = (start + (1 if key == "down" else -1)) % len(choices)
        elif key == "c-h":
            self._text = self._text[:-1]
            self._type("")
        elif len(key) == 1:
            self._type(key)
        return None

    def _type(self, text: str) -> None:
        self._text = (self._text + text).lstrip()
        self._selected = 0 if self._text else None

    def _choices(self) -> list[Choice]:
        if not self._text:
            return [] if self._naming else [Choice(label) for label in self._listed]
        typed = self._text.strip()
        words = typed.casefold().split()
        names = {label: str(label).casefold() for label in self._classes}
        matches = sorted(
            (label for label, name in names.items() if all(word in name for word in words)),
            key=lambda c: (
                str(c) != typed,
                names[c] != typed.casefold(),
                not names[c].startswith(words[0]),
                names[c],
            ),
        )
        found = [Choice(label) for label in matches[:MATCHES]]
        if typed in map(str, self._classes):
            return found
        new = [Choice(typed, is_new=True)]
        return (
            new + found if self._naming and typed.casefold() not in names.values() else found + new
        )

    def _render(self) -> StyleAndTextTuples:
        parts: StyleAndTextTuples = []
        if not self._typing:
            one_line = sum(len(str(label)) + 6 for label in self._classes) < 78
            for key, label in self._keys.items():
                parts += [(KEY, f" {key} "), ("", printable(label) + ("   " if one_line else "\n"))]
            parts.append(("", "\n" if one_line else ""))
            commands = "s can't tell" if self._closed else "n new class   s skip"
            return [*parts, (FAINT, f" {commands}   u undo   q quit")]
        keys = {} if self._text else {label: key for key, label in self._keys.items()}
        for place, choice in enumerate(self._choices()):
            name = printable(choice.label)
            parts += [
                (KEY, f" {keys.get(choice.label, ' ')} "),
                (
                    "reverse" if place == self._selected else "",
                    f"New class: {name}" if choice.is_new else name,
                ),
                ("", "\n"),
            ]
        searching = self._classes and not self._naming
        prompt = "Type a class, old or new" if searching else "Name the class"
        return [
            *parts,
            ("bold", f" {prompt}: "),
            ("", printable(self._text)),
            ("reverse", " "),
            (FAINT, "\n Enter choose   Ctrl+N new class   Ctrl+S skip   Ctrl+U undo   Ctrl+C quit"),
        ]
