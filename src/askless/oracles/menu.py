"""The prompt under a question: a key for each class, or a search when classes are many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum
from unicodedata import normalize

from prompt_toolkit import Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input.typeahead import store_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import Output

from askless.base.text import printable
from askless.schema.labels import class_named
from askless.schema.questions import Label

DIGITS = "1234567890"
MATCHES = 9
#: difflib's similarity from which a typed name may be a misspelling, as "refnud" is of "refund".
NEAR_MISS = 0.8
#: Seconds that a key waits for the next, where the two would begin a class's name.
SECOND_KEY = 0.7
KEY, FAINT = "bold fg:ansicyan", "fg:ansibrightblack"


class Command(Enum):
    SKIP = "s"
    UNDO = "u"
    QUIT = "q"
    RENAME = "r"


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


def folded(name: object) -> str:
    """Without case, accents, spaces or punctuation.

    >>> folded("Café top-up")
    'cafetopup'
    """
    return "".join(filter(str.isalnum, normalize("NFKD", str(name)).casefold()))


class Menu:
    """Lists `keys`, with nothing selected. A key answers at once, unless text is being typed.

    With `typing`, everything is text, digits too. Enter saves only what is selected: a name typed
    in full, a listed key, a new name unlike any other, or what the person has moved to. Otherwise
    it first selects the best match. A `closed` menu takes no text. One with its own `prompt`
    is for a side task, which any command cancels.
    """

    def __init__(
        self,
        keys: dict[str, Label],
        classes: Sequence[Label],
        *,
        typing: bool = False,
        closed: bool = False,
        descriptions: Mapping[str, str] | None = None,
        prompt: str | None = None,
    ) -> None:
        self._listed, self._classes = list(keys.values()), classes
        self._always_typing, self._closed = typing, closed
        self._descriptions, self._prompt = descriptions or {}, prompt
        # A digit cannot stand for one class while it is another's name.
        is_name = any(class_named(key, classes) not in (None, label) for key, label in keys.items())
        self._keys = {} if typing and is_name else keys
        self._naming = False
        self._text = ""
        self._selected: int | None = None

    def run(self, output: Output) -> Choice | Command:
        bindings = KeyBindings()
        for typed in (Keys.Any, Keys.BracketedPaste):
            bindings.add(typed)(self._on_key)
        for key in ("enter", "c-j", "backspace", "up", "down", "escape", "c-c", "c-d"):
            bindings.add(key, eager=True)(self._on_key)
        # Whoever types "spam" does not mean s, for skip.
        keyed = Condition(lambda: not self._typing and not self._closed)
        for start in {str(label)[:2].lower() for label in self._classes}:
            if start[1:].isalpha():
                bindings.add(*start, filter=keyed)(self._on_text)
        control = FormattedTextControl(self._render, show_cursor=False)
        app: Application[Choice | Command] = Application(
            Layout(Window(control, wrap_lines=True, dont_extend_height=True)),
            key_bindings=bindings,
            erase_when_done=True,
            output=output,
        )
        app.ttimeoutlen, app.timeoutlen = 0.05, SECOND_KEY
        try:
            return app.run()
        except EOFError:
            return Command.QUIT

    def _on_key(self, event: KeyPressEvent) -> None:
        pressed = event.key_sequence[-1]
        if event.app.is_done:  # the key was held back with the one that answered
            store_typeahead(event.app.input, [pressed])
        elif (key := pressed.key) == Keys.BracketedPaste:
            self._on_text(event)
        elif (outcome := self.press(key.value if isinstance(key, Keys) else key)) is not None:
            event.app.exit(result=outcome)

    def _on_text(self, event: KeyPressEvent) -> None:
        self._type(" ".join("".join(key.data for key in event.key_sequence).split()))

    @property
    def _typing(self) -> bool:
        return self._always_typing or self._naming or bool(self._text)

    def press(self, key: str) -> Choice | Command | None:
        """Handles one key, named as prompt_toolkit names it. Returns the answer, if it is one."""
        # While letters are typed as text, the commands take Ctrl.
        command = key.removeprefix("c-") if key.startswith("c-") or not self._typing else None
        if key in ("c-c", "c-d"):
            return Command.QUIT
        if command in [each.value for each in Command]:
            return Command(command)
        if key in self._keys and not self._typing:
            return Choice(self._keys[key])
        if command == "n" and not self._closed:
            self._naming = True
            self._type("")
        elif key == "escape":
            self._naming, self._text, self._selected = False, "", None
        elif self._typing or (len(key) == 1 and key.isalpha() and not self._closed):
            return self._edit(key)
        return None

    def _edit(self, key: str) -> Choice | None:
        choices = self._choices()[0]
        if key in ("c-m", "c-j"):
            if self._selected is not None:
                return choices[self._selected]
            self._selected = 0 if self._text else None
        elif key in ("up", "down") and choices:
            start = self._selected if self._selected is not None else -(key == "down")
            self._selected = (start + (1 if key == "down" else -1)) % len(choices)
        elif key == "c-h":
            self._text = self._text[:-1]
            self._type("")
        elif len(key) == 1:
            self._type(key)
        return None

    def _type(self, text: str) -> None:
        if self._closed:
            return
        self._text = (self._text + text).lstrip()
        choices = self._choices()[0]
        is_only_new = len(choices) == 1 and choices[0].is_new
        is_sure = self._exact() is not None or (
            is_only_new and (self._always_typing or self._naming)
        )
        self._selected = 0 if is_sure else None

    def _exact(self) -> Label | None:
        typed = self._text.strip()
        named = class_named(typed, self._classes) if typed else None
        return self._keys.get(typed) if named is None and not self._naming else named

    def _choices(self) -> tuple[list[Choice], int]:
        """What is listed, and how many more classes match."""
        if not (typed := self._text.strip()):
            return [] if self._naming else [Choice(label) for label in self._listed], 0
        names, words = {label: folded(label) for label in self._classes}, typed.split()
        near = get_close_matches(folded(typed), names.values(), MATCHES, NEAR_MISS)
        exact = self._exact()
        matches = [
            label
            for label, name in names.items()
            if label == exact
            or name in near
            or (not self._naming and all(folded(word) in name for word in words))
        ]
        matches.sort(
            key=lambda c: (c != exact, not names[c].startswith(folded(words[0])), names[c])
        )
        found = [Choice(label) for label in matches[:MATCHES]]
        new = [] if typed in map(str, self._classes) else [Choice(typed, is_new=True)]
        return found + new, len(matches) - len(found)

    def _named(self, label: Label) -> StyleAndTextTuples:
        about = " ".join(self._descriptions.get(str(label), "").split())
        return [("", printable(label)), (FAINT, printable(f": {about}") if about else "")]

    def _render(self) -> StyleAndTextTuples:
        parts: StyleAndTextTuples = []
        if not self._typing:
            is_short = sum(len(str(label)) + 6 for label in self._classes) < 78
            gap = "   " if is_short and not self._descriptions else "\n"
            for key, label in self._keys.items():
                parts += [(KEY, f" {key} "), *self._named(label), ("", gap)]
            parts.append(("", "" if gap == "\n" else "\n"))
            commands = "s can't tell" if self._closed else "n new class   r rename   s skip"
            return [*parts, (FAINT, f" {commands}   u undo   q quit")]
        choices, more = self._choices()
        keys = {} if self._text else {label: key for key, label in self._keys.items()}
        for place, choice in enumerate(choices):
            name, about = self._named(choice.label)
            text = f"New class: {name[1]}" if choice.is_new else name[1]
            style = "reverse" if place == self._selected else ""
            parts += [(KEY, f" {keys.get(choice.label, ' ')} "), (style, text), about, ("", "\n")]
        if more:
            parts.append((FAINT, f"   {more:,} more match; type on to narrow them down\n"))
        searching = self._classes and not self._naming
        prompt = "Type a class, old or new, or its digit" if searching else "Name the class"
        commands = "Ctrl+N new   Ctrl+R rename   Ctrl+S skip   Ctrl+U undo   Ctrl+C quit"
        commands = "Ctrl+C cancel" if self._prompt else commands
        enter = "Enter save" if self._selected is not None else "Enter select"
        return [
            *parts,
            ("bold", f" {printable(self._prompt or prompt)}: "),
            ("", printable(self._text)),
            ("reverse", " "),
            (
                FAINT,
                f"\n {enter}   Esc clear\n {commands}",
            ),
        ]
