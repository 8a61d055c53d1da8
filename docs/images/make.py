"""Make the manual's pictures. Run it from the project's folder, with chromium on PATH."""

import io
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image
from playwright.sync_api import sync_playwright

import cutline as cl

HERE = Path(__file__).parent


def save(png: bytes, name: str) -> None:
    """A palette keeps the file small."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(HERE / name, optimize=True)


def tutorial() -> None:
    """Run the tutorial's code, and save the latest figure wherever the page shows a picture."""
    page, namespace = (HERE.parent / "tutorial.md").read_text("utf-8"), {}
    plt.switch_backend("agg")
    plt.rcParams["figure.figsize"] = (5.6, 3.6)
    for code, name in re.findall(r"(?ms)^```python\n(.*?)^```|^!\[[^\n]*\(images/(.*?)\)", page):
        if code:
            exec(code, namespace)
        else:
            plt.savefig(png := io.BytesIO(), format="png", dpi=100)
            save(png.getvalue(), name)


def report() -> None:
    """The slider and the charts beneath it, for the synthetic fraud data."""
    result = cl.evaluate(
        "is_fraud",
        "champion",
        data="examples/fraud.parquet",
        class_names=["legitimate", "fraud"],
        fp_cost=5,
        fn_cost="amount",
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        result.to_html(path := Path(folder, "report.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 900}, offline=True)
        page.goto(path.as_uri())
        page.wait_for_selector("main:not([aria-busy=true])")
        top = page.locator("#explorer").bounding_box()["y"] - 20
        bottom = page.locator(".further").bounding_box()["y"] - 1
        clip = {"x": 0, "y": top, "width": 1240, "height": bottom - top}
        save(page.screenshot(clip=clip, full_page=True), "report.png")


if __name__ == "__main__":
    tutorial()
    report()
