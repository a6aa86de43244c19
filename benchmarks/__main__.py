"""`make bench`: the speed benchmarks, each in a process of its own. It takes an idle machine."""

import subprocess
import sys

for name in ("door", "search", "scale", "calls", "people", "replicas", "watch", "spaces", "events"):
    print(f"\n## {name}", flush=True)
    faces = [] if name == "events" else sys.argv[1:]
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *faces], check=True)
