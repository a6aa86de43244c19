"""Installs Faceward from a wheel and from a git URL, and runs the main job outside the checkout.

    python -m tools.testbed.data && python -m tools.check_wheel [wheel] [git]

The wheel is built from the working tree, by way of an sdist. The git URL gives the last commit.
One new environment serves both, so the dependencies are installed once.
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from faceward.batch.folders import people_in
from tools.testbed.data import MODELS, ORL, ROOT
from tools.testbed.postgresql import free_port

_ENROLLED, _PHOTOS_EACH = 5, 4


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def expect(what, found, wanted):
    if found != wanted:
        sys.exit(f"{what}: expected {wanted}, found {found}")


def run_main_job(programs, folder):
    *staff, stranger = [p for p in people_in(ORL).items() if len(p[1]) >= 8][: _ENROLLED + 1]
    rows = [f"{person},{file}\n" for person, files in staff for file in files[:_PHOTOS_EACH]]
    (folder / "staff.csv").write_text("id,photo\n" + "".join(rows))
    address = f"127.0.0.1:{free_port()}"
    own = {"HOME": folder, "MODELS": MODELS, "LISTEN": address, "TARGET": address}
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("FACEWARD_", "PYTHON"))}
    environment |= {f"FACEWARD_{name}": str(value) for name, value in own.items()}
    place = {"cwd": folder, "env": environment}
    faceward = programs / "faceward"

    with subprocess.Popen([faceward, "serve", "--metrics=127.0.0.1:0"], **place) as server:
        try:
            output(faceward, "status", "--wait=180", **place)
            output(faceward, "enroll", "staff.csv", **place)
            probes = [files[-1] for _, files in (*staff, stranger)]
            lines = output(faceward, "identify", "--json", *probes, **place).splitlines()
        finally:
            server.terminate()
    expect("exit status", server.returncode, 0)
    found = [json.loads(line)["person_id"] for line in lines]
    expect("identified", found, [person for person, _ in staff] + [None])


def check_files(environment):
    """Every tracked file of the packages and protos is installed, and nothing beside them."""
    (site,) = environment.glob("lib/python*/site-packages")
    tracked = output("git", "ls-files", "service", "storage", "protos/faceward", cwd=ROOT).split()
    wanted = [name.partition("/")[2] for name in tracked]
    expect("missing files", [name for name in wanted if not (site / name).exists()], [])
    (record,) = site.glob("faceward-*.dist-info/RECORD")
    roots = {line.partition("/")[0] for line in record.read_text().splitlines()}
    expect("packages", roots - {"..", record.parent.name}, {"faceward", "faceward_storage"})


def main(sources):
    uv = (sys.executable, "-m", "uv", "--quiet")
    constraints = [f"--constraint={file}" for file in ROOT.glob("constraints.txt")]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        environment = scratch / "environment"
        venv.create(environment, symlinks=True)
        install = (*uv, "pip", "install", f"--python={environment}", "--reinstall-package=faceward")
        for source in sources:
            if source == "wheel":
                output(*uv, "build", f"--out-dir={scratch}/dist", ROOT)
                (requirement,) = scratch.glob("dist/*.whl")
            else:
                requirement = f"faceward @ git+{ROOT.resolve().as_uri()}"
            output(*install, *constraints, requirement, cwd=scratch)
            check_files(environment)
            (scratch / source).mkdir()
            run_main_job(environment / "bin", scratch / source)
            print(f"Installed from {source}, Faceward enrolls and identifies.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["wheel", "git"])
