"""The alerts, the dashboard and their page, against a real Prometheus, server and watcher."""

import contextlib
import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest
import yaml
from PIL import Image

from faceward import Applicant
from tests.doors.pictures import PRINT, needs_liveness, press_photos
from tests.programs import program
from tests.support import refused
from tests.watch.parts import Scene, http_server, webhook_receiver
from tools.testbed.data import MODELS, ROOT
from tools.testbed.forked import ForkedServer
from tools.testbed.ports import free_port
from tools.testbed.service import eventually, metric, metrics_text, orl

PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/faceward.json").read_text())
GROUPS = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
ALERTS = {r["alert"]: r["expr"] for group in GROUPS for r in group["rules"] if "alert" in r}
OF_LIVENESS = "faceward_(liveness|door_view|door_without_view)"  # only of doors that are checked
MANUAL = (ROOT / "docs/monitoring.md").read_text()
AUTOSCALE = ROOT / "deploy/kubernetes/autoscale"


def test_the_rules_pass_their_promtool_tests():
    for arguments in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts_test.yml"]):
        subprocess.run([program("promtool"), *arguments], cwd=PROMETHEUS, check=True)


def test_every_alert_has_a_test_and_an_entry_in_the_manual():
    tests = yaml.safe_load((PROMETHEUS / "alerts_test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test.get("alert_rule_test", ())]
    fired = {check["alertname"] for check in checks if "exp_alerts" in check}
    assert fired == set(ALERTS) == set(re.findall(r"^\| `(Faceward\w+)`", MANUAL, re.MULTILINE))


class Prometheus:
    """With the shipped configuration and rules, but for the targets and the pace."""

    def __init__(self, folder, server, watcher):
        configuration = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
        configuration["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        configuration["scrape_configs"] = [
            {"job_name": job["job_name"], "static_configs": [{"targets": [target]}]}
            for job, target in zip(configuration["scrape_configs"], (server, watcher), strict=True)
        ]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
        shutil.copy(PROMETHEUS / "alerts.yml", folder)
        address = f"127.0.0.1:{free_port()}"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--log.level=warn"]
        command = [program("prometheus"), f"--web.listen-address={address}", *flags]
        self._process = subprocess.Popen(command, cwd=folder)
        self._api = httpx.Client(base_url=f"http://{address}/api/v1/", trust_env=False, timeout=60)

    def close(self):
        self._api.close()
        self._process.kill()
        self._process.wait()

    def ask(self, path, **parameters):
        with contextlib.suppress(httpx.HTTPError):  # It may still be starting.
            return self._api.get(path, params=parameters).raise_for_status().json()["data"]
        return {}

    def has_data(self, query):
        series = self.ask("query", query=query).get("result", ())
        return any(math.isfinite(float(each["value"][1])) for each in series)

    def state(self, alert):
        """`firing`, `pending` while its `for` has not passed, or None."""
        alerts = self.ask("alerts").get("alerts", ())
        return next((a["state"] for a in alerts if a["labels"]["alertname"] == alert), None)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server with `s1` enrolled, which its `prometheus` scrapes. So it does `watcher_metrics`."""
    program("prometheus")
    folder = tmp_path_factory.mktemp("monitoring")
    with ForkedServer(folder, models=MODELS, staleness_seconds=60) as site:
        site.watcher_metrics = f"127.0.0.1:{free_port()}"
        site.prometheus = Prometheus(folder, site.metrics, site.watcher_metrics)
        with contextlib.closing(site.prometheus), site.client() as site.admin:
            site.photos, site.stranger = list(orl().values())[:2]
            site.admin.enroll("s1", site.photos[:3])
            eventually(lambda: site.prometheus.has_data("faceward_ready == 1"), 60)
            yield site


@contextlib.contextmanager
def new_door(site, name, liveness=False):
    """Yields its client once Prometheus knows of it, and before it has made any call."""
    secret = site.admin.create_key(name, "door", liveness=liveness).secret
    series = "faceward_liveness_checks_total" if liveness else "faceward_decisions_total"
    eventually(lambda: site.prometheus.has_data(f'{series}{{key="{name}"}} == 0'))
    with site.client(api_key=secret) as door:
        yield door


def test_the_first_burst_of_wrong_keys_fires(site):
    assert site.prometheus.state("FacewardKeysRefused") is None
    with site.client(api_key="wrong") as intruder:
        for _ in range(21):
            with refused("UNAUTHENTICATED"):
                intruder.get_person("s1")
    eventually(lambda: site.prometheus.state("FacewardKeysRefused") == "firing")


def test_the_first_banned_person_fires(site):
    photos = list(orl().values())[2]
    site.admin.enroll("banned", photos[:3])
    site.admin.update_person("banned", status="banned")
    with new_door(site, "side") as door:
        assert site.prometheus.state("FacewardBannedPerson") is None
        assert not door.identify(photos[0])
    eventually(lambda: site.prometheus.state("FacewardBannedPerson") == "firing")


def test_a_doors_very_first_strangers_are_an_increase(site):
    with new_door(site, "yard") as door:
        assert door.identify(site.stranger[0]).decision == "NO_MATCH"
    query = 'increase(faceward_decisions_total{key="yard", decision="NO_MATCH"}[30m]) >= 1'
    eventually(lambda: site.prometheus.has_data(query))


def test_the_autoscaler_counts_the_frames_of_a_stream_and_no_enrollment(site):
    def door_seconds():
        return metric(site, "faceward_lane_work_seconds_total", lane="door")

    before, photos = door_seconds(), list(orl().values())[3]
    site.admin.enroll("single", photos[:2])
    list(site.admin.enroll_many([Applicant("batch", list(orl().values())[4][:2])]))
    assert door_seconds() == before
    began = time.monotonic()
    assert site.admin.identify_visit(photos[:1])
    assert 0 < door_seconds() - before < time.monotonic() - began

    (rule,) = yaml.safe_load((AUTOSCALE / "adapter-values.yaml").read_text())["rules"]["external"]
    (used,) = yaml.safe_load((AUTOSCALE / "autoscaler.yaml").read_text())["spec"]["metrics"]
    assert used["external"]["metric"]["name"] == rule["name"]["as"]
    eventually(lambda: site.prometheus.has_data(f"{rule['metricsQuery']} > 0"))


def test_a_collection_is_exported_as_shut_while_its_model_is_missing(serve):
    server = serve(models=MODELS)
    with server.client() as admin:
        admin.enroll("s1", next(iter(orl().values()))[0])
        admin.create_collection("empty", space="sface")
    assert metric(server, "faceward_collection_shut") == 0
    server.stop()
    server = serve()
    eventually(lambda: metric(server, "faceward_collection_shut", collection="default") == 1)
    assert metric(server, "faceward_collection_shut", collection="empty") == 0


def queries():
    """With Grafana's variables filled in, and alerts made to give a value when they do not hold."""
    variables = {"$__rate_interval": "5m", "$collection": "default", "$key": ".+"}
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", ()):
            yield re.sub(r"\$\w+", lambda name: variables[name[0]], target["expr"])
    for name, expression in ALERTS.items():
        if name != "FacewardWatcherDown":  # It has no such form, and is made to hold instead.
            yield re.sub(r" (>=?|==) ", r" \1 bool ", expression)


def assert_data_under(traffic, prometheus, wanted):
    pending = list(wanted)

    def all_have_data():
        traffic()
        pending[:] = [query for query in pending if not prometheus.has_data(query)]
        return not pending

    with contextlib.suppress(AssertionError):
        eventually(all_have_data, seconds=90)
    assert pending == []
    # A query can return data and yet hold a misspelt name, on one side of an `or`.
    named = set(re.findall(r"\b(?:faceward|process)_\w+", " ".join(wanted)))
    assert named <= set(prometheus.ask("label/__name__/values"))


def test_the_servers_queries_return_data_under_traffic(site):
    Image.new("L", (200, 200)).save(dark := io.BytesIO(), "PNG")
    with new_door(site, "front") as door:

        def traffic():
            site.admin.enroll("s1", site.photos[:3])
            site.admin.augment("s1")
            for photo in (site.photos[3], site.stranger[0], dark.getvalue()):
                door.identify(photo)

        wanted = [q for q in queries() if not re.search(f"faceward_watch|{OF_LIVENESS}", q)]
        assert_data_under(traffic, site.prometheus, wanted)
    found = set()
    for variable in DASHBOARD["templating"]["list"]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        match = {"match[]": series.replace("$collection", "default")}
        found.update(site.prometheus.ask(f"label/{label}/values", **match))
    assert {"default", "front"} <= found

    exported = set(re.findall(r"# TYPE (faceward_\w+)", metrics_text(site)))
    assert exported == set(re.findall(r"`(faceward_(?!watch_)\w+)`", MANUAL))


@needs_liveness
def test_a_doors_first_run_of_attacks_fires_and_the_liveness_queries_return_data(site):
    with new_door(site, "back", liveness=True) as door:
        assert site.prometheus.state("FacewardRunOfAttacks") is None
        assert [door.identify(PRINT).reason for _ in range(5)] == ["NOT_LIVE"] * 5
        eventually(lambda: site.prometheus.state("FacewardRunOfAttacks") == "firing")
        wanted = [each for each in queries() if re.search(OF_LIVENESS, each)]
        (photo,) = press_photos(1, 1)["p0"]
        assert_data_under(lambda: door.identify(photo), site.prometheus, wanted)


def test_the_watchers_queries_return_data_and_a_dead_camera_or_watcher_is_noticed(site):
    prometheus, scene = site.prometheus, Scene(Image.new("RGB", (320, 240), "grey"))
    environment = {
        "FACEWARD_HOME": str(site.home),
        "FACEWARD_TARGET": site.target,
        "FACEWARD_API_KEY": site.admin.create_key("camera", "door", liveness=False).secret,
    }
    with contextlib.ExitStack() as stack:
        hook, _ = stack.enter_context(webhook_receiver())
        camera = stack.enter_context(http_server(scene.mjpeg_handler()))
        stack.callback(scene.is_over.set)
        flags = ["--models", MODELS, "--metrics", site.watcher_metrics, "--webhook", hook]
        command = [sys.executable, "-m", "faceward", "watch", f"http://{camera}/", *flags]
        watcher = stack.enter_context(subprocess.Popen(command, env=os.environ | environment))
        stack.callback(watcher.kill)

        wanted = [each for each in queries() if "faceward_watch" in each]
        assert_data_under(lambda: time.sleep(0.5), prometheus, wanted)
        eventually(lambda: prometheus.state("FacewardCameraDead") is None)
        eventually(lambda: prometheus.state("FacewardWatcherDown") is None)
        scene.is_over.set()
        eventually(lambda: prometheus.state("FacewardCameraDead"))
        page = metrics_text(SimpleNamespace(metrics=site.watcher_metrics))
    eventually(lambda: prometheus.state("FacewardWatcherDown"))

    exported = set(re.findall(r"# TYPE (faceward_\w+)(?<!_created) ", page))
    assert exported == set(re.findall(r"`(faceward_watch_\w+)`", MANUAL))
