"""Questions as Label Studio tasks with their labelling config, and its exports as answers."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from askless.errors import InvalidData
from askless.exchange import sheets
from askless.exchange.forms import ANSWER, KEY, Form, Reply
from askless.oracles.render import as_text, data_url
from askless.tables.text import read_text

LONGEST_LIST = 20
#: Label Studio refuses an upload of more than 250 MiB.
UPLOAD_BYTES = 250_000_000
# Every task needs a value for every tag of the config.
NO_IMAGE = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='1' height='1'/%3E"


def config_path(tasks: Path) -> Path:
    return tasks.with_suffix(".config.xml")


def tasks_and_config(
    forms: list[Form], guidance: str, *, is_closed: bool, compares: bool
) -> tuple[list[str], str]:
    """As many tasks as one upload can hold, each as JSON, and their labelling config.

    Choices travel with each task where one list cannot serve all, or "$" would be misread.
    """
    is_dynamic = compares or any("$" in choice for choice in forms[0].choices)
    images = max(sum(map(len, form.images)) for form in forms)
    tasks: list[str] = []
    room, told = UPLOAD_BYTES, {"instructions": guidance} if guidance else {}
    for form in forms:
        task = json.dumps({"data": _data(form, images, is_dynamic) | told})
        if (room := room - len(task)) < 0 and tasks:
            break
        tasks.append(task)
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Header", value="$task")
    if guidance:
        ElementTree.SubElement(view, "Text", name="instructions", value="$instructions")
    for number in range(images):
        ElementTree.SubElement(view, "Header", value=f"$caption_{number}", size="5")
        ElementTree.SubElement(view, "Image", name=f"image_{number}", value=f"$image_{number}")
    ElementTree.SubElement(view, "Text", name="text", value="$text")
    choices = ElementTree.SubElement(view, "Choices", name=ANSWER, toName="text", choice="single")
    if max(len(form.choices) for form in forms) > LONGEST_LIST:
        choices.set("layout", "select")
    if is_dynamic:
        choices.set("value", "$choices")
    for choice in [] if is_dynamic else forms[0].choices:
        ElementTree.SubElement(choices, "Choice", value=choice)
    if not is_closed:
        box = {"maxSubmissions": "1", "placeholder": "Or name a class that is not listed"}
        ElementTree.SubElement(view, "TextArea", box, name=sheets.NEW_CLASS, toName="text")
    ElementTree.indent(view)
    return tasks, ElementTree.tostring(view, "unicode") + "\n"


def _data(form: Form, images: int, is_dynamic: bool) -> dict[str, Any]:
    sides = [""] if len(form.rows) == 1 else ["A\n", "B\n"]
    text = "\n\n".join(
        side + "\n".join(f"{name}: {as_text(cell)}" for name, cell in row.items())
        for side, row in zip(sides, form.rows, strict=True)
    )
    data: dict[str, Any] = {KEY: form.key, "task": form.task or "Which class?", "text": text}
    if is_dynamic:
        data["choices"] = [{"value": choice} for choice in form.choices]
    shown = [
        _image(side.strip() or name, path)
        for side, paths in zip(sides, form.images, strict=True)
        for name, path in paths.items()
    ]
    for number, (caption, url) in enumerate(shown + [("", NO_IMAGE)] * (images - len(shown))):
        data |= {f"caption_{number}": caption, f"image_{number}": url}
    return data


def _image(caption: str, path: Path) -> tuple[str, str]:
    try:
        return caption, data_url(path)
    except InvalidData:
        return f"{caption} (cannot be read as an image)", NO_IMAGE


def read(path: Path) -> list[Reply]:
    """An export as JSON, or flattened as JSON-MIN. Predictions and drafts are not answers."""
    if not path.is_file():
        raise InvalidData(f"There is no file {path}.")
    try:
        tasks = json.loads(read_text(path))
        tasks = [tasks] if isinstance(tasks, dict) else tasks
        return [r for n, task in enumerate(tasks, start=1) for r in _replies(task, f"task {n}")]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidData(
            f"{path} cannot be read as a Label Studio export of askless's questions "
            f"({type(error).__name__}: {error!s:.100}). Export the project as JSON."
        ) from error


def _replies(task: dict[str, Any], place: str) -> list[Reply]:
    if KEY in task:
        return sheets.replies(task, place)
    key, found = str(task["data"][KEY]), []
    for annotation in task.get("annotations") or []:
        who = annotation.get("completed_by")
        who = who.get("id") if isinstance(who, dict) else who
        by = None if who is None else f"label-studio:{who}"
        if annotation.get("was_cancelled"):
            found.append(Reply(key, "", place, by, is_cancelled=True))
            continue
        for result in annotation.get("result") or []:
            if result.get("from_name") in (ANSWER, sheets.NEW_CLASS):
                said = result["value"].get("choices") or result["value"].get("text") or []
                texts = said if isinstance(said, list) else [said]
                found += [Reply(key, as_text(text).strip(), place, by) for text in texts]
    return found or [Reply(key, "", place)]
