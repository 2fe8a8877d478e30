"""Opens the report of 20 simulated observers in Chromium, offline, wide and narrow.

python -m benchmarks.report_in_browser FOLDER   # leaves the page and its screenshots there
"""

import sys
from pathlib import Path

from tests.helpers.browser import WIDTHS, open_browser


def look_at(page: Path, shots: Path, tall: int = 1600) -> None:
    with open_browser() as tab:
        tab.open(page)
        for name, width in WIDTHS.items():
            print(name, found := tab.measure(width))
            for top in range(0, found["height"], tall):
                png = tab.screenshot(width, top, min(tall, found["height"] - top))
                (shots / f"{name}-{top // tall + 1:02d}.png").write_bytes(png)


if __name__ == "__main__":
    from limen.analysis import write_report
    from tests.helpers.simulated_study import run_group

    folder = Path(sys.argv[1])
    data = run_group(folder, 20, display="offscreen")
    look_at(write_report(data, folder / "report.html"), folder)
