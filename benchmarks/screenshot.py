"""Makes the README's screenshot of the page: python -m benchmarks.screenshot"""

import io
import tempfile
from itertools import product
from pathlib import Path

from PIL import Image

from askless import Job
from benchmarks.browser import chromium, enter, served, shown

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "page.png"

THINGS = ["desk lamp", "kettle", "blue rucksack", "pair of boots", "tent", "coffee grinder"]
OPENINGS = ["", "Hello. ", "Quick question. ", "This is my second message. ", "Good morning. "]
CLOSINGS = ["", " Thanks.", " Can you help?", " What should I do?"]
COMPLAINTS = {
    "billing": [
        "I was charged twice for the {}.",
        "The invoice for my {} shows the wrong tax.",
        "My voucher was not taken off the price of the {}.",
        "Why did the {} cost more than the shop said?",
        "My card was declined when I paid for the {}.",
        "I need a receipt for the {} in my company's name.",
    ],
    "delivery": [
        "The {} I ordered last week has not come.",
        "Tracking says that my {} was delivered, but it is not here.",
        "Can the {} go to my office instead?",
        "The courier left the {} out in the rain.",
        "How long until the {} is shipped?",
        "I was out when the driver brought the {}.",
    ],
    "faulty item": [
        "The {} broke after two days.",
        "A part of the {} is missing from the box.",
        "There is a long crack in the {}.",
        "My new {} smells of burnt plastic.",
        "The {} is scratched all over one side.",
        "Is a {} that leaks covered by the warranty?",
    ],
    "returns": [
        "I would like to send the {} back.",
        "Where do I get a return label for the {}?",
        "Can I swap the {} for a larger one?",
        "The {} was a gift, and I already have one.",
        "I ordered the {} by mistake.",
        "Did you receive the {} that I posted to you?",
    ],
}


def main() -> None:
    """The page, part of the way through some made-up support tickets."""
    tickets = {
        opening + complaint.format(thing) + closing: topic
        for topic, complaints in COMPLAINTS.items()
        for opening, complaint, thing, closing in product(OPENINGS, complaints, THINGS, CLOSINGS)
    }
    texts, topics = list(tickets), list(tickets.values())
    options = {"classes": list(COMPLAINTS), "max_error": 0.02, "text_model": "none"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Job(texts, Path(folder, "tickets.askless"), **options) as job,
        served(job, instructions="Which team should get this ticket?") as url,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1100, "height": 560}, device_scale_factor=1.5)
        enter(page, url, "me")
        for _ in range(60):
            topic = topics[job.question(shown(page)).rows[0]]
            page.keyboard.press(str(job.classes.index(topic) + 1))
        shown(page)
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.convert("RGB").quantize(256).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
