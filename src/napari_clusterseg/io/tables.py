"""Tables as CSV that a spreadsheet opens as they are."""

from pathlib import Path

import pandas as pd

from ..core.files import written_whole


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    """Text that would run as a formula gets a leading apostrophe, and a byte-order mark declares UTF-8."""
    texts = table.select_dtypes(exclude="number")
    guarded = {
        name: column.astype("string").str.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
        for name, column in texts.items()
    }
    with written_whole(path) as draft:
        table.assign(**guarded).to_csv(draft, index=False, encoding="utf-8-sig", float_format="%.10g")
