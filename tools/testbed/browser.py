"""The system's Chromium, kept off the network."""

PUBLIC_NAME = "console.example"  # It leads to loopback, but gets none of the trust in localhost.

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-first-run", "--no-proxy-server"),
    f"--host-resolver-rules=MAP {PUBLIC_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, "
    "EXCLUDE localhost",
)


def launch_chromium(playwright, program, webcam=None):
    """`webcam` is a file of JPEG frames for the browser's camera to show."""
    camera = (
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={webcam}",
    )
    arguments = [*_QUIET, *(camera if webcam else ())]
    return playwright.chromium.launch(executable_path=program, args=arguments)
