"""How fast the pages are for a run of 500 iterations among 10,000 runs, and what a run stores.

The long run repeats the iterations of a real one, each with its recommended program changed a
little, so that no answer about a program is ever in a cache. All traffic stays on loopback.
"""

from __future__ import annotations

import copy
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.driving import Visitor
from tests.processes import Installation
from tests.services import program

RUNS = 10_000
ITERATIONS = 500
REAL_ITERATIONS = 100
REPEATS = 20
# Tall enough that every panel is on the screen, and so is painted.
WINDOW = {"width": 1440, "height": 2400}

# It resolves once the frame that shows the change has been painted.
CHANGE = """async ([selector, value, done]) => {
    const control = document.querySelector(selector), results = document.getElementById("results");
    const began = performance.now();
    const drawn = new Promise((wake) => new MutationObserver(wake).observe(results, done));
    control.value = value;
    control.dispatchEvent(new Event("input"));
    await drawn;
    await new Promise((wake) => requestAnimationFrame(() => setTimeout(wake)));
    return performance.now() - began;
}"""


def populate() -> None:
    """Runs inside the server's shell. Prints the bytes that run 1 stores, then multiplies it."""
    import json

    from webapp.runs.launching import continue_run
    from webapp.runs.models import Iteration, Run
    from webapp.runs.turns import take_turns

    run = Run.objects.get()
    # What an iteration stores is its front and a sample of states, however hard it searched.
    Run.objects.update(settings=run.settings | {"effort": 0.1})
    while run.iteration_count < REAL_ITERATIONS:
        continue_run(run, REAL_ITERATIONS - run.iteration_count)
        take_turns()
        run.refresh_from_db()
    records = list(run.iterations.values_list("data", flat=True))
    stored = sum(len(json.dumps(data)) for data in records) + len(run.read_checkpoint() or b"")
    print(stored + len(run.read_file("oracle")))

    run.iterations.all().delete()
    rows = []
    for index in range(ITERATIONS):
        data = copy.deepcopy(records[index % len(records)]) | {"index": index}
        best = data["front"][data["recommended"]]
        best["program"] = f"(add {best['program']} {(index + 1) / 10_000})"
        rows.append(Iteration(run=run, index=index, data=data))
    Iteration.objects.bulk_create(rows)
    Run.objects.update(iteration_count=ITERATIONS)
    others = [copy.copy(run) for _ in range(RUNS - 1)]
    for number, other in enumerate(others):
        other.pk, other.name = None, f"Pendulum sweep {number}"
        other.summary = run.summary | {"return": -130.0 - number % 997}
    Run.objects.bulk_create(others, batch_size=500)


def milliseconds(action: Callable[[], object]) -> list[float]:
    action()
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - began))
    return times


def changes(page: Page, selector: str, values: Iterable[object]) -> list[float]:
    """With a pause before each, as a reader takes."""
    times = []
    for value in values:
        page.wait_for_timeout(400)
        times.append(page.evaluate(CHANGE, [selector, value, {"attributeFilter": ["data-drawn"]}]))
    return times


def in_browser(visitor: Visitor) -> dict[str, tuple[list[float], str]]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium", "chromium-browser", "google-chrome"),
            args=["--disable-gpu", "--disable-background-networking"],
        )
        context = browser.new_context(viewport=WINDOW)  # type: ignore[arg-type]
        for cookie in visitor.session.cookies:
            value = str(cookie.value)
            context.add_cookies([{"name": cookie.name, "value": value, "url": visitor.url}])
        page = context.new_page()
        page.goto(f"{visitor.url}/runs/1/?iteration=50")
        page.wait_for_selector("#regret-note", timeout=300_000)
        slider = "#stepper input"
        steps = changes(page, slider, range(51, 51 + REPEATS))
        jumps = changes(page, slider, random.Random(0).sample(range(100, ITERATIONS, 3), REPEATS))
        page.click("#edit")
        page.wait_for_selector("#search-from:enabled")
        texts = (f"cos_theta * (-4.{digits} * sin_theta - theta_dot)" for digits in range(11, 21))
        edits = changes(page, "#editor-text", texts)
    return {
        "Next iteration drawn": (steps, "150 ms"),
        "Distant iteration drawn, nothing cached": (jumps, "150 ms"),
        "Edit drawn and measured, from the last key": (edits, "1,000 ms"),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(Path(folder)) as installation:
        installation.json(
            "extract", "--env", "Pendulum-v1", "--oracle", "pendulum-td3", "--preset", "quick"
        )
        script = "from benchmarks.pages import populate; populate()"
        populated = installation.run("shell", "-c", script, check=True, timeout=None)
        stored = int(populated.stdout.split()[-1])
        visitor = Visitor(installation, installation.serve())
        paths = {
            "Run list served": "/",
            "Run list served, sorted by return, page 200": "/?sort=return&page=200",
            "Run list served, searched": "/?q=sweep+99",
            "Run page served": "/runs/1/",
            "All 500 iterations' curves served": "/runs/1/data/progress?after=0",
        }
        timed = {
            name: (milliseconds(lambda path=path: visitor.get(path)), "100 ms")  # type: ignore[misc]
            for name, path in paths.items()
        }
        poll = visitor.get("/runs/1/data/progress", after=ITERATIONS)
        timed |= in_browser(visitor)
    print("| Measure | Median | Worst | Target |\n|---|---|---|---|")
    for name, (times, target) in timed.items():
        print(f"| {name} | {statistics.median(times):.0f} ms | {max(times):.0f} ms | {target} |")
    headers = sum(len(f"{name}: {value}\r\n") for name, value in poll.headers.items())
    print(f"| Idle poll, with its headers | {len(poll.content) + headers} B | | 1,024 B |")
    print(f"| A run of 100 iterations, with its oracle | {stored / 1e6:.2f} MB | | 5 MB |")


if __name__ == "__main__":
    main()
