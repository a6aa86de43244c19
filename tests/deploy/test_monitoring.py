"""The alert rules and the dashboard, against a real Prometheus that scrapes a real server."""

import contextlib
import io
import json
import math
import re
import shutil
import subprocess
import threading
import urllib.parse
import urllib.request
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import yaml
from PIL import Image

from faceward import Applicant
from tests.programs import program
from tests.support import refused
from tools.testbed.data import MODELS, ROOT
from tools.testbed.postgresql import free_port
from tools.testbed.service import eventually, metrics_text, orl

PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/faceward.json").read_text())
GROUPS = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for group in GROUPS for rule in group["rules"]}
OPERATIONS = ROOT / "docs/operations.md"


def test_the_rules_pass_their_promtool_tests():
    for arguments in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts_test.yml"]):
        subprocess.run([program("promtool"), *arguments], cwd=PROMETHEUS, check=True)


def test_every_alert_has_a_test_and_an_entry_in_the_manual():
    tests = yaml.safe_load((PROMETHEUS / "alerts_test.yml").read_text())["tests"]
    fired = {c["alertname"] for test in tests for c in test["alert_rule_test"] if "exp_alerts" in c}
    assert fired == set(ALERTS) == set(re.findall(r"`(Faceward\w+)`", OPERATIONS.read_text()))


@contextlib.contextmanager
def prometheus(server, folder):
    """With the shipped configuration but for the target and the pace. Yields its HTTP API."""
    configuration = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    configuration["global"]["scrape_interval"] = "500ms"
    configuration["scrape_configs"][0]["static_configs"][0]["targets"] = [server.metrics]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    shutil.copy(PROMETHEUS / "alerts.yml", folder)
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--log.level=warn"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, **parameters):
        url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with contextlib.suppress(OSError), direct.open(url) as reply:
            return json.load(reply)["data"]
        return None

    command = [program("prometheus"), f"--web.listen-address={address}", *flags]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            eventually(lambda: ask("rules"))
            yield ask
        finally:
            process.kill()


def overload(admin):
    """Holds batches open until the server refuses one."""
    release = threading.Event()

    def stalled():
        release.wait()
        yield Applicant("nobody")

    with ThreadPoolExecutor(8) as pool:
        batches = [pool.submit(list, admin.enroll_many(stalled())) for _ in range(8)]
        ended, _ = wait(batches, timeout=30, return_when=FIRST_COMPLETED)
        release.set()
    assert ended.pop().exception().reason == "OVERLOADED"


def queries():
    """With Grafana's variables filled in, and alerts made to give a value when they do not hold."""
    variables = {"$__rate_interval": "1m", "$collection": "default", "$key": "front-door"}
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", ()):
            yield re.sub(r"\$\w+", lambda name: variables[name[0]], target["expr"])
    for expression in ALERTS.values():
        yield re.sub(r" (>|==) ", r" \1 bool ", expression)


def test_every_dashboard_and_alert_query_returns_data_under_traffic(serve, tmp_path):
    program("prometheus")
    server = serve(models=MODELS)
    own, stranger = list(orl().values())[:2]
    Image.new("L", (200, 200)).save(dark := io.BytesIO(), "PNG")
    with contextlib.ExitStack() as stack:
        ask = stack.enter_context(prometheus(server, tmp_path))
        admin = stack.enter_context(server.client())
        secret = admin.create_key("front-door", "door").secret
        door = stack.enter_context(server.client(api_key=secret))
        overload(admin)

        def has_data(query):
            series = (ask("query", query=query) or {}).get("result", ())
            return any(math.isfinite(float(each["value"][1])) for each in series)

        def traffic_has_reached(pending):
            admin.enroll("s1", own[:3])
            admin.augment("s1")
            for photo in (own[3], stranger[0], dark.getvalue()):
                door.identify(photo)
            with refused("PERMISSION_DENIED"):
                door.get_person("s1")
            pending[:] = [query for query in pending if not has_data(query)]
            return not pending

        pending = list(queries())
        with contextlib.suppress(AssertionError):
            eventually(lambda: traffic_has_reached(pending), seconds=60)
        assert pending == []

        # A query can return data and yet hold a misspelt name, on one side of an `or`.
        named = set(re.findall(r"\b(?:faceward|process)_\w+", " ".join(queries())))
        assert named <= set(ask("label/__name__/values"))
        for variable in DASHBOARD["templating"]["list"]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            match = {"match[]": series.replace("$collection", "default")}
            assert ask(f"label/{label}/values", **match) in (["default"], ["front-door"])

    exported = set(re.findall(r"# TYPE (faceward_\w+)", metrics_text(server)))
    assert exported == set(re.findall(r"`(faceward_\w+)`", OPERATIONS.read_text()))
