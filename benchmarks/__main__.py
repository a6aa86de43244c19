"""`make bench`: the speed benchmarks, each in a process of its own. It takes an idle machine."""

import subprocess
import sys

SPEED = ("door", "search", "scale", "calls", "people", "replicas", "spaces", "events")

for name in (*(f"speed.{each}" for each in SPEED), "watch.passages"):
    print(f"\n## {name}", flush=True)
    faces = [] if name == "speed.events" else sys.argv[1:]
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *faces], check=True)
