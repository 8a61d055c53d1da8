"""The report's size, and how long a slider move takes to reach the screen. Needs chromium on PATH."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import cutline as cl

ROWS = {143: 0.37, 10_000_000: 0.0017}  # and the share that is positive
MOVES = 100

# A task queued from an animation frame runs once that frame is painted.
TIME_MOVES = """async (moves) => {
  const slider = document.getElementById("slider");
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  document.getElementById("explorer").scrollIntoView();
  const times = [];
  for (let move = 0; move <= moves; move++) {
    await painted();
    const start = performance.now();
    slider.value = Math.round((slider.max * move) / moves);
    slider.dispatchEvent(new Event("input"));
    await painted();
    times.push(performance.now() - start);
  }
  return times;
}"""


def run() -> None:
    """Print the page's size, the time to write it and the slider's redraw time, on synthetic data."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise SystemExit("The report's benchmark needs chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        for rows, share in ROWS.items():
            rng = np.random.default_rng(0)
            truth = rng.random(rows) < share
            scores = 1 / (1 + np.exp(-(3 * rng.normal(3 * truth - 1.5) + np.log(share / (1 - share)))))
            evaluation = cl.evaluate(truth, scores, fp_cost=1, fn_cost=20)
            path = Path(folder, f"{rows}.html")
            start = time.perf_counter()
            evaluation.to_html(path)
            seconds = time.perf_counter() - start
            page.goto(path.as_uri())
            redraws = page.evaluate(TIME_MOVES, MOVES)
            print(
                f"Report of {rows:,} rows: {path.stat().st_size / 1e6:.2f} MB, written in {seconds:.1f} s. "
                f"A slider move takes {np.median(redraws):.0f} ms (slowest {max(redraws):.0f} ms)."
            )


if __name__ == "__main__":
    run()
