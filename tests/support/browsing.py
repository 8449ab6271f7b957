import asyncio
import shutil

from tests.support import waiting

UNWANTED_FEATURES = [
    # Each window would load two pages for its address bar, and start a process in reserve.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
    # This list replaces Playwright's, so it repeats those that upset automation or use the network.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    "Translate",
]


async def launch(playwright):
    return await playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=[f"--disable-features={','.join(UNWANTED_FEATURES)}"],
        # Customers' browsers have it on, and it changes what Back does.
        ignore_default_args=["--disable-back-forward-cache"],
    )


async def ask(page, text="Hello"):
    # The page shows before its scripts have run, and until then Send does nothing.
    await page.wait_for_load_state()
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.get_by_role("button", name="Send", exact=True).click()


def log(page):
    return page.get_by_role("log")


async def until(condition):
    return await asyncio.to_thread(waiting.until, condition)
