"""What a check found, as JSON and as text."""

from typing import Any

import numpy as np

from askless.base.display import summary_of
from askless.base.text import counted, printable
from askless.checking.ranking import Findings
from askless.schema.questions import UNKNOWN

PAIRS, EXCERPT = 5, 70


def as_json(found: Findings, top: int, id_column: str | None) -> dict[str, Any]:
    """A row has its `id` if a column of ids is named, and always its `row`, counted from 1."""
    labels, pool, confused = found.classes.labels, found.pool, found.confused()
    return {
        "rows": len(found.given),
        "questions": 0,
        "certificate": None,
        "unlabelled": int((found.given == UNKNOWN).sum()),
        "estimated_wrong": round(np.nansum(found.doubt)),
        "suggested_changes": sum(count for *_, count in confused),
        "confused": [{"given": a, "suggested": b, "rows": count} for a, b, count in confused],
        "doubtful": [
            {
                "row": row + 1,
                **({} if id_column is None else {"id": pool.id_of(row)}),
                "given": labels[found.given[row]],
                "suggested": labels[found.suggested[row]],
                "doubt": float(found.doubt[row]),
                "excerpt": summary_of(pool.show(row), id_column, EXCERPT),
            }
            for row in found.most_doubtful(top).tolist()
        ],
    }


def as_text(fields: dict[str, Any]) -> str:
    """From `as_json`."""
    empty = f", {fields['unlabelled']:,} without a label" if fields["unlabelled"] else ""
    lines = [
        f"{counted(fields['rows'], 'row')}{empty}. Another label is suggested for "
        f"{fields['suggested_changes']:,}.",
        f"Estimate, not a guarantee: about {counted(fields['estimated_wrong'], 'wrong label')}. "
        "A mistake that is made consistently does not show.",
    ]
    if doubtful := fields["doubtful"]:
        key = "id" if "id" in doubtful[0] else "row"
        rows = [
            (r[key], r["given"], r["suggested"], f"{min(r['doubt'], 0.99):.0%}", r["excerpt"])
            for r in doubtful
        ]
        lines += [
            "",
            "Likeliest to be wrong:",
            *_aligned((key, "given", "suggested", "doubt", ""), rows),
        ]
    if pairs := [tuple(pair.values()) for pair in fields["confused"][:PAIRS]]:
        lines += ["", "Most confused classes:", *_aligned(("given", "suggested", "rows"), pairs)]
    return "\n".join(lines)


def _aligned(header: tuple[str, ...], rows: list[Any]) -> list[str]:
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
