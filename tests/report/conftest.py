import re
from functools import cache
from pathlib import Path

import pytest
from browsing import DESKTOP, FIRST_TABLE, HEIGHT, PHONE, program

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# With a debugger attached, V8 parses Plotly three more times to find line numbers. Nor does a page
# live long enough for optimized code to pay. Together these halve the time to open one.
QUICK = "--js-flags=--no-enable-lazy-source-positions --no-maglev --no-opt"
FAULTS = []
OWN = re.compile(r"^file:.*/report\.html$|^blob:null/")
POLLS = "race,pollster,result,margin,date\n" + "".join(
    f"r{race},{name},{race},{race + miss * (race % 3 - 0.5)},2028-09-{10 + race}\n"
    for race in range(6)
    for miss, name in enumerate(["Ash", "Birch", "Cedar"])
)
MATCHES = [(day, side) for day in range(1, 25) for side in "ha"]
FILES = {
    "quotes.csv": "contract,market,probability,yes_ask\nA,m,0.6,0.5\nB,m,0.4,0.52\nC,n,0.3,0.2\n",
    "log.csv": "selection,odds,stake,result\nHull,2.5,10,won\nLeeds,2,10,lost\n",
    "polls.csv": POLLS,
    "places.csv": "region,share,age\n" + "".join(f"p{n},{40 + n + n % 3},{n}\n" for n in range(12)),
    "forecasts.csv": "time,contract,probability\n"
    + "".join(f"2024-03-{d:02} 09:00,{s}{d},{0.6 if s == 'h' else 0.4}\n" for d, s in MATCHES),
    "prices.csv": "time,contract,market,odds\n"
    + "".join(
        f"2024-03-{d:02} 10:00,{s}{d},m{d},{1.8 + d / 100 if s == 'h' else 2.1 - d / 100:.2f}\n"
        for d, s in MATCHES
    ),
    "results.csv": "contract,result,close\n"
    + "".join(
        f"{s}{d},{'won' if (s == 'h') == bool(d % 3) else 'lost'},2024-03-{d:02} 18:00\n"
        for d, s in MATCHES
    ),
}
PAST = "--forecasts forecasts.csv --prices prices.csv --results results.csv"
# One command for each kind of run, by the function that it calls.
COMMANDS = {
    "optimize": "optimize demo --sims 2000",
    "frontier": "frontier demo --sims 2000 --points 8 --max-drawdown 0.3",
    "price": "price demo --sims 2000",
    "simulate": "simulate demo --sims 2000",
    "replay": f"backtest {PAST}",
    "sweep": f"sweep {PAST} --kelly 0.5 --min-edge 0",
    "review": "review log.csv",
    "score": f"score {PAST}",
    "odds": "odds --quotes prices.csv",
    "fit_bias": "odds --quotes prices.csv --results results.csv",
    "rate_pollsters": "polls rate polls.csv",
    "average_polls": "polls average polls.csv",
    "regress": "polls regress places.csv --predictors age",
    "convert": "data convert quotes.csv",
}


@pytest.fixture
def files(cli):
    """Write small inputs for every command into the test's folder."""
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.fixture
def commands(files):
    return {function: line.split() for function, line in COMMANDS.items()}


@pytest.fixture(scope="module")
def browser():
    # The shell draws no browser around the page, and so is quicker.
    chromium = program("chromium-headless-shell", "chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, QUICK])


@pytest.fixture(scope="module")
def tabs(browser):
    """Return a page with or without touch. Reusing one saves starting a process for each test."""

    @cache
    def tab(touch):
        page = browser.new_page(has_touch=touch)
        page.set_default_timeout(60_000)
        page.on("console", lambda said: said.type == "error" and FAULTS.append(said.text))
        page.on("pageerror", lambda error: FAULTS.append(str(error)))
        page.on("request", lambda to: OWN.search(to.url) or FAULTS.append(to.url))
        page.on("dialog", lambda dialog: (FAULTS.append(dialog.message), dialog.dismiss()))
        return page

    return tab


@pytest.fixture
def visit(tabs, cli):
    """Run a command and open its report. No page may log an error or ask for anything.

    Each report must fit, and open with a table, on a desktop and on a phone. It is left at `width`.
    """

    def open_report(*arguments, width=PHONE, touch=False):
        result, page = cli(*arguments, "--json").json, tabs(touch)
        page.goto("about:blank")  # Or the last report would be redrawn at the new width.
        for each in sorted((DESKTOP, PHONE), key=width.__eq__):
            page.set_viewport_size({"width": each, "height": HEIGHT})
            if each != width:
                page.goto(Path(result["run"], "report.html").resolve().as_uri())
            page.wait_for_function(f"() => document.documentElement.scrollWidth == {each}")
            assert page.evaluate(FIRST_TABLE) < HEIGHT, "the first table is out of sight"
        assert page.locator(".js-plotly-plot").count() == page.locator("figure").count()
        return page, result

    FAULTS.clear()
    yield open_report
    assert not FAULTS
