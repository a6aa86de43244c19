"""Installs Faceward from a wheel and from a git URL, and runs the main job outside the checkout.

    python -m tools.testbed.data && python -m tools.check_wheel [wheel] [git] [lowest]

The wheel is built from the working tree, by way of an sdist. The git URL gives the last commit.
One new environment serves both, so the dependencies are installed once, and if both install the
very same files, the job runs once. `lowest` installs the wheel in another, with the lowest version
that pyproject.toml allows of each dependency, and also runs the watcher, with all its extras.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

import httpx

from faceward.batch.folders import people_in
from tools.testbed import clips
from tools.testbed.data import MODELS, ORL, ROOT
from tools.testbed.ports import free_port

# Their last photos score far from the threshold, so that no CPU's rounding decides this check.
_STAFF, _STRANGER, _PHOTOS_EACH = ("s10", "s11", "s12", "s13"), "s14", 4


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def expect(what, found, wanted):
    if found != wanted:
        sys.exit(f"{what}: expected {wanted}, found {found}")


def check_http(address, home, person_id, photo):
    key = {"authorization": f"Bearer {(home / 'admin.key').read_text().strip()}"}
    with httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as web:
        reply = web.post("/v1/identify", files={"file": photo.read_bytes()}, headers=key)
        expect("identified over HTTP", reply.json().get("person_id"), person_id)
        expect("the console", web.get("/").status_code, 200)
        described = web.get("/openapi.json").json()["components"]["schemas"]["Result"]
        expect("the protos' comments", bool(described["description"]), True)


def check_watcher(faceward, person_id, photo, place):
    """A short video runs its decoding, which differs between PyAV's versions."""
    size, path = (480, 280), [(0, 200, 140, 90), (2, 280, 140, 110)]
    frames = clips.pictures([clips.Walk(clips.Figure.of(photo, 72), path)], 2, size)
    clip = clips.write_clip(place["cwd"] / "door.mkv", frames, size)
    key = output(faceward, "key", "create", "door", "--liveness=off", **place).strip()
    place = place | {"env": place["env"] | {"FACEWARD_API_KEY": key}}
    controller, port = os.openpty()  # Nothing polls it, but libosdp starts and opens it.
    osdp = [f"--osdp={os.ttyname(port)}", "--osdp-secure=pair"]
    lines = output(faceward, "watch", clip, *osdp, **place).splitlines()
    os.close(controller)
    os.close(port)
    expect("watched", [json.loads(line)["person_id"] for line in lines], [person_id])


def run_main_job(programs, folder, *, watch):
    photos = people_in(ORL)
    *staff, stranger = [(person, photos[person]) for person in (*_STAFF, _STRANGER)]
    rows = [f"{person},{file}\n" for person, files in staff for file in files[:_PHOTOS_EACH]]
    (folder / "staff.csv").write_text("id,photo\n" + "".join(rows))
    address, http = (f"127.0.0.1:{free_port()}" for _ in range(2))
    own = {"HOME": folder, "MODELS": MODELS, "LISTEN": address, "TARGET": address, "HTTP": http}
    own["STALENESS_SECONDS"] = 60  # The tests run beside this, and keep the machine busy.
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
            check_http(http, folder, staff[0][0], probes[0])
            if watch:
                check_watcher(faceward, staff[0][0], staff[0][1][0], place)
        finally:
            server.terminate()
    expect("exit status", server.returncode, 0)
    found = [json.loads(line)["person_id"] for line in lines]
    expect("identified", found, [person for person, _ in staff] + [None])


def check_files(environment):
    """Every tracked file is installed, the console, templates and constants too, and no other.

    Returns the names and sums of the installed files, without the installer's own notes.
    """
    (site,) = environment.glob("lib/python*/site-packages")
    tracked = output("git", "ls-files", "service", "storage", "protos/faceward", cwd=ROOT).split()
    wanted = [name.partition("/")[2] for name in tracked]
    expect("missing files", [name for name in wanted if not (site / name).exists()], [])
    (record,) = site.glob("faceward-*.dist-info/RECORD")
    lines = record.read_text().splitlines()
    roots = {line.partition("/")[0] for line in lines}
    expect("packages", roots - {"..", record.parent.name}, {"faceward", "faceward_storage"})
    metadata = f"{record.parent.name}/METADATA"
    return {line for line in lines if line.startswith(metadata) or record.parent.name not in line}


def uv(*arguments, **options):
    return output(sys.executable, "-m", "uv", "--quiet", *arguments, **options)


def requirements(source, scratch):
    """The arguments with which uv installs Faceward from that source."""
    constraints = [f"--constraint={file}" for file in ROOT.glob("constraints.txt")]
    if source == "git":
        return [*constraints, f"faceward @ git+{ROOT.resolve().as_uri()}"]
    if not (scratch / "dist").exists():
        uv("build", f"--out-dir={scratch}/dist", ROOT)
    (wheel,) = scratch.glob("dist/*.whl")
    if source == "wheel":
        return [*constraints, wheel]
    # Only what is named here counts as direct.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["watch"], *extras["osdp"]]
    declared.remove("faceward[watch]")
    return ["--resolution=lowest-direct", wheel, *declared]


def main(sources):
    with tempfile.TemporaryDirectory() as name:
        scratch, tried = Path(name), []
        for source in sources:
            environment = scratch / ("old-libraries" if source == "lowest" else "libraries")
            venv.create(environment, symlinks=True)
            install = ("pip", "install", f"--python={environment}", "--reinstall-package=faceward")
            uv(*install, *requirements(source, scratch), cwd=scratch)
            if (installed := (environment, check_files(environment))) in tried:
                print(f"{source}: Faceward installs the same files.")
                continue
            tried.append(installed)
            (scratch / source).mkdir()
            run_main_job(environment / "bin", scratch / source, watch=source == "lowest")
            print(f"{source}: Faceward installs, enrolls and identifies.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["wheel", "git", "lowest"])
