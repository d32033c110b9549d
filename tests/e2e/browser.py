"""Drives the page of rep --html in Chromium, with real pointer, touch and key events."""
import base64
import contextlib
import json
import re
import shutil
import tempfile
from pathlib import Path

from harness import IS_ROOT, IS_SANITIZED, needs, wait_for

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
except ImportError:
    webdriver = None

# Sanitizers see nothing of the page's script, and test_page_file.py shows them how it is written.
needs_browser = needs(
    webdriver and shutil.which("chromium") and shutil.which("chromedriver") and not IS_SANITIZED,
    "chromium, chromium-driver, python3-selenium and a build without sanitizers",
)
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage""".split()
DESKTOP, PHONE = (1400, 1000), (390, 800)
MARKS = {"≈": "scaled", "‡": "lagged", "†": "partial"}


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with tempfile.TemporaryDirectory(prefix="recrep-browser-", ignore_cleanup_errors=True) as home:
        for flag in *FLAGS, *["--no-sandbox"] * IS_ROOT, f"--user-data-dir={home}":
            options.add_argument(flag)
        driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        try:
            yield driver
        finally:
            driver.quit()


class Cell:
    """A figure as a reader sees it, such as "≈1,234.50 ±2.0%"."""

    def __init__(self, text):
        self.text = text
        found = re.fullmatch(r"([≈‡†]?)(-?[\d,]+(?:\.(\d+))?)(?: ±([\d.,]+)(%?))?|–", text)
        assert found, text
        mark, number, decimals, margin, percent = found.groups()
        self.state = MARKS.get(mark, "exact") if number else None
        self.value = number and (float if decimals else int)(number.replace(",", ""))
        self.rounding = 0.51 * 10 ** -len(decimals or "")
        self.margin = margin and float(margin.replace(",", ""))
        if percent:
            self.margin *= abs(self.value) / 100

    def __repr__(self):
        return self.text


class Page:
    def __init__(self, driver, path="page.html", size=DESKTOP, scheme="light"):
        self.driver, self.url = driver, Path(path).resolve().as_uri()
        self.resize(size)
        self.send("Emulation.setTouchEmulationEnabled", enabled=size == PHONE)
        self.set_scheme(scheme)
        driver.get("about:blank")
        for log in "browser", "performance":
            driver.get_log(log)
        driver.get(self.url)
        self.check()

    def send(self, command, **arguments):
        return self.driver.execute_cdp_cmd(command, arguments)

    def resize(self, size):
        how = dict(width=size[0], height=size[1], deviceScaleFactor=1, mobile=size == PHONE)
        self.send("Emulation.setDeviceMetricsOverride", **how)

    def set_scheme(self, scheme):
        features = [dict(name="prefers-color-scheme", value=scheme)]
        self.send("Emulation.setEmulatedMedia", features=features)

    def check(self):
        """It has logged no error, and has asked for nothing but itself."""
        logged = self.driver.get_log("browser")
        assert not logged, logged
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        asked = {
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"] == self.url
        }
        assert asked <= {self.url, "data:,"}

    def ask(self, script, *arguments):
        return self.driver.execute_script(f"return {script}", *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.ask(
            "[...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector
        )

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, element):
        """Brings it to the middle of the screen, clear of the toolbar."""
        return self.driver.execute_async_script(
            """const [element, done] = arguments;
            element.scrollIntoView({block: "center", inline: "center"});
            requestAnimationFrame(() => done(element.getBoundingClientRect().toJSON()));""",
            element,
        )

    def point(self, selector, across=0.5, down=0.5):
        box = self.box(self.one(selector) if isinstance(selector, str) else selector)
        return dict(x=box["x"] + across * box["width"], y=box["y"] + down * box["height"])

    def mouse(self, kind, at, is_down=False):
        button = "none" if kind == "Moved" and not is_down else "left"
        how = dict(button=button, buttons=int(is_down), clickCount=int(kind != "Moved"))
        self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", **at, **how)

    def click(self, *where):
        at = self.point(*where)
        self.mouse("Pressed", at, is_down=True)
        self.mouse("Released", at)

    def press(self, text, within="body"):
        """Clicks the button that has this text."""
        script = (
            "[...document.querySelectorAll(arguments[0])].find(b => b.textContent == arguments[1])"
        )
        found = self.ask(script, f"{within} button", text)
        assert found, text
        self.click(found)

    def hover(self, *where):
        self.mouse("Moved", self.point(*where))
        return self.text("#readout")

    def drag(self, selector, start, end):
        """The ends are shares of its width."""
        first, last = self.point(selector, start), self.point(selector, end)
        self.mouse("Pressed", first, is_down=True)
        self.mouse("Moved", first | dict(x=first["x"] + 6), is_down=True)
        self.mouse("Moved", last, is_down=True)
        self.mouse("Released", last)

    def swipe(self, selector, start, end):
        """Each end is a pair of shares, across and down."""
        first, last = self.point(selector, *start), self.point(selector, *end)
        self.send("Input.dispatchTouchEvent", type="touchStart", touchPoints=[first])
        for step in range(1, 9):
            at = {axis: first[axis] + (last[axis] - first[axis]) * step / 8 for axis in "xy"}
            self.send("Input.dispatchTouchEvent", type="touchMove", touchPoints=[at])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def keys(self, *keys, shift=False):
        """Each is a name in selenium's Keys, or text."""
        actions = webdriver.ActionChains(self.driver)
        if shift:
            actions.key_down(webdriver.Keys.SHIFT)
        actions.send_keys(*(getattr(webdriver.Keys, key, key) for key in keys))
        if shift:
            actions.key_up(webdriver.Keys.SHIFT)
        actions.perform()

    def tab_to(self, selector, shift=False):
        def is_there():
            self.keys("TAB", shift=shift)
            return self.ask("document.activeElement.matches(arguments[0])", selector)

        wait_for(is_there)

    def window(self):
        """The --time of the command under the ranking."""
        found = re.search(r"--time \S+$", self.text("#command"))
        return found[0].split() if found else []

    def ranking(self):
        """Maps each row's name to a map from each column's to a Cell, in the order shown."""
        headings, *lines = self.ask(
            """[...document.querySelectorAll("#ranking tr")].map(row =>
                [...row.querySelectorAll("th, td:not(.bar)")]
                .map(cell => cell.firstChild.textContent))"""
        )
        assert len({line[0] for line in lines}) == len(lines), lines
        return {name: dict(zip(headings[1:], map(Cell, cells))) for name, *cells in lines}

    def whole_ranking(self):
        """The same with every row and column, for which it presses the buttons."""
        while "More rows" in self.texts("#ranking button"):
            self.press("More rows")
        found = self.ranking()
        while "Next columns" in self.texts("#ranking button"):
            self.press("Next columns")
            more = self.ranking()
            if set(more["sum"]) <= set(found["sum"]):
                break
            found = {name: found[name] | cells for name, cells in more.items()}
        return found

    def tabs(self):
        return self.texts(".tabs button")

    def pixels(self, selector):
        """The canvas as a list of rows of (red, green, blue, alpha)."""
        width, text = self.driver.execute_script(
            """const shown = document.querySelector(arguments[0]), {width, height} = shown;
            const pen = new OffscreenCanvas(width, height).getContext("2d");
            pen.drawImage(shown, 0, 0);
            const bytes = pen.getImageData(0, 0, width, height).data;
            return [width, btoa(Array.from(bytes, byte => String.fromCharCode(byte)).join(""))];""",
            selector,
        )
        dots = list(zip(*[iter(base64.b64decode(text))] * 4))
        return [dots[start : start + width] for start in range(0, len(dots), width)]
