"""`make bench`: the speed benchmarks, each in a process of its own. It takes an idle machine."""

import subprocess
import sys

for name in ("door", "search", "scale", "calls"):
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
