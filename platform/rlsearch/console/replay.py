"""What `platform replay` prints."""

import pandas as pd


def show_replay(table: pd.DataFrame) -> None:
    print(
        table.assign(identical=table["identical"].map({True: "yes", False: "NO"})).to_string(
            index=False, header=["", "stored", "replayed", "same"]
        )
    )
    if table.attrs["error"]:
        print(table.attrs["error"])
    if table["identical"].all():
        print("The run is identical, bit for bit.")
        return
    print("The run differs.", *table.attrs["causes"])
