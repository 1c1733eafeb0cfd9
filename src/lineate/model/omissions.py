"""Counting the rows that cannot be used, and saying why."""

import numpy as np

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.model.cases import Roles
from lineate.model.results import RowCounts


def count_rows(
    roles: Roles, read: int, used: int, lacking: np.ndarray, *, test: bool = False, advice: str = ""
) -> tuple[RowCounts, list[Notice]]:
    """`lacking` is the sum of what `Roles.screen` counted. Having no row left is an error.

    A `test` table can also hold levels and classes that the model has not seen.
    """
    dropped = {c.name: int(n) for c, n in zip(roles.required, lacking, strict=True) if n}
    rows = RowCounts(read, used, dropped)
    if not read:
        raise InputError("The table has no data rows.")
    if used == read:
        return rows, []
    causes = []
    if dropped:
        worst = max(dropped, key=dropped.__getitem__)
        place = f", most often in {worst!r}" if len(dropped) > 1 else f" in {worst!r}"
        causes.append(f"a missing {'or unseen ' * test}value{place}")
    if read - used > sum(dropped.values()):
        causes.append("a weight of 0")
    # Dropping a few rows is routine; the way out is worth a sentence once it costs a tenth.
    worthwhile = used < 0.9 * read and dropped.keys() & {c.name for c in roles.features}
    message = (
        f"{read - used:,} of {read:,} {'test ' * test}rows are left out for "
        f"{', or '.join(causes)}. {advice if worthwhile else ''}"
    ).rstrip()
    if not used:
        raise InputError(f"No row can be used: {message}")
    return rows, [Notice("dropped_rows", list(dropped), message)]
