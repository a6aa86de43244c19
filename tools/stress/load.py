"""More calls than a server can take, and a great many calls."""

import contextlib
import io
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
from PIL import Image

from faceward import Applicant, limits
from faceward.api.grpc.server import CALLS_OF_A_CONNECTION
from faceward.api.queues import HELD_BYTES
from faceward.errors import Reason
from faceward.v1 import enrollment_pb2, recognition_pb2
from faceward.v1.common_pb2 import Vector
from tools.stress.rig import PATIENCE, in_ms, refusal_of, repeating, seconds_for
from tools.testbed.data import MODELS
from tools.testbed.service import eventually, metric, orl, vector
from tools.testbed.web import RPC

MIB = 2**20


def gauge(server, name):
    """VmRSS or its peak VmHWM in MiB, or Threads."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    value = int(status.partition(f"{name}:")[2].split()[0])
    return value if name == "Threads" else value / 1024


class Wire:
    """Calls below the client, which would neither send them wrong nor leave them hanging."""

    def __init__(self, site, server, secret=None, options=()):
        options = (("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1), *options)
        self.channel = site.enter_context(grpc.insecure_channel(server.target, options))
        self._metadata = (("authorization", f"Bearer {secret or server.admin_key}"),)

    def identify(self, request, timeout=PATIENCE):
        method = self.channel.unary_unary(RPC + "Identify")
        return method.future(request, timeout=timeout, metadata=self._metadata)

    @contextlib.contextmanager
    def left_open(self, path, messages=(), *, key=True):
        """A stream that goes silent after its serialized messages, and is cancelled on leaving."""
        over = threading.Event()
        sent = itertools.chain(messages, iter(over.wait, True))
        call = self.channel.stream_stream(path)(sent, metadata=self._metadata if key else ())
        try:
            yield call
        finally:
            call.cancel()
            over.set()


def _faces(site, **settings):
    """A server with ORL people in `sface`, and another photo of each."""
    server, people = site.start(models=MODELS, **settings), dict(list(orl().items())[:8])
    client = site.client(server, "default")
    outcomes = client.enroll_many(Applicant(name, files[:3]) for name, files in people.items())
    assert not any(outcome.reason for outcome in outcomes)
    return server, client, [files[3].read_bytes() for files in people.values()]


def _from_a_phone(photo):
    """Twelve megapixels, with a sensor's noise."""
    face = np.asarray(Image.open(io.BytesIO(photo)).resize((1380, 1680)))
    frame = np.pad(face, ((660, 660), (1310, 1310)), constant_values=90)
    noisy = frame + np.random.default_rng(0).integers(0, 12, frame.shape, np.uint8)
    file = io.BytesIO()
    Image.fromarray(np.maximum(noisy, frame)).convert("RGB").save(file, "JPEG", quality=90)
    return file.getvalue()


def _flood(wires, expected, at_once, calls, timeout=PATIENCE):
    """Keeps so many calls under way. Returns their times by status, and checks each answer."""
    room, finished = threading.Semaphore(at_once), []
    turns = zip(itertools.cycle(wires), itertools.cycle(expected.items()))
    for wire, (request, answer) in itertools.islice(turns, calls):
        room.acquire()

        def done(call, answer=answer, started=time.monotonic()):  # noqa: B008
            right = call.exception() is not None or _decided(call.result()) == answer
            finished.append((call.code().name, time.monotonic() - started, right))
            room.release()

        wire.identify(request, timeout).add_done_callback(done)
    eventually(lambda: len(finished) == calls, PATIENCE)
    assert all(right for *_, right in finished)
    codes = {code for code, *_ in finished}
    return {code: [seconds for each, seconds, _ in finished if each == code] for code in codes}


def _decided(reply):
    result = recognition_pb2.IdentifyResponse.FromString(reply).result
    return result.decision, result.person_id, round(result.scores.distance, 4)


def _is_idle(server):
    return metric(server, "faceward_lane_calls") == 0


def overload(site, queue, rounds, largest=limits.PHOTO_BYTES):
    """Ten times the calls that the doors' queue holds, or with large files ten times its bytes."""
    server, client, photos = _faces(site, queue=queue)
    wires = [Wire(site, server) for _ in range(4)]
    places = int(metric(server, "faceward_lane_limit", lane="door"))
    large, idle, rows = _from_a_phone(photos[0]), gauge(server, "VmRSS"), {}
    many, heavy = 10 * places, min(10 * places, 10 * HELD_BYTES // largest)
    loads = {
        "small photos": (photos, many, rounds * many),
        f"12 MP photos of {len(large) / MIB:.0f} MiB": ([large], many, rounds * many),
        f"files of {largest / MIB:.0f} MiB": ([large.ljust(largest, b"\0")], heavy, heavy),
    }
    for name, (files, at_once, calls) in loads.items():
        requests = [recognition_pb2.IdentifyRequest(photo=f).SerializeToString() for f in files]
        serial = {each: _decided(wires[0].identify(each).result()) for each in requests}
        assert any(person_id for _, person_id, _ in serial.values())
        checks, updates = [], []

        def watch(checks=checks, updates=updates):
            started = time.monotonic()
            assert client.is_ready(PATIENCE)
            checks.append(time.monotonic() - started)
            updates.append(seconds_for(client.update_collection, verify_rate=1e-4))
            time.sleep(0.05)

        with repeating(watch):
            times = _flood(wires, serial, at_once, calls)
        assert times.keys() <= {"OK", "RESOURCE_EXHAUSTED"}, times.keys()
        refused = times.get("RESOURCE_EXHAUSTED")
        assert refused or files is not photos  # large files may be sent slower than answered
        peak = gauge(server, "VmHWM") - idle
        rows |= {
            f"{at_once} calls at once, {name}: answered as in series": len(times["OK"]),
            f"- refused ({name})": f"{len(refused):,}; {in_ms(refused)}" if refused else 0,
            f"- health check ({name})": in_ms(checks),
            f"- admin's write ({name})": in_ms(updates),
            f"- peak memory so far, above idle ({name})": f"{peak:,.0f} MiB",
        }
        # Messages are copied on their way in, and pictures are decoded.
        assert peak < 3 * HELD_BYTES / MIB + 600, peak
    return rows


def deadlines(site, queue):
    """A call whose deadline passes in the queue is not worked on."""
    server, _, photos = _faces(site, queue=queue)
    wire = Wire(site, server)
    request = recognition_pb2.IdentifyRequest(photo=_from_a_phone(photos[0])).SerializeToString()
    expected = {request: _decided(wire.identify(request).result())}
    seconds = 2 * min(seconds_for(lambda: wire.identify(request).result()) for _ in range(3))
    before = metric(server, "faceward_decisions_total")
    times = _flood([wire], expected, queue, queue, timeout=seconds)
    eventually(lambda: _is_idle(server))
    worked = metric(server, "faceward_decisions_total") - before
    assert times.keys() <= {"OK", "DEADLINE_EXCEEDED"} and worked < queue
    return {
        f"Of {queue} queued calls with time for two, the server works on": int(worked),
    }


def large_frames(site, streams, size=47 * MIB):
    """Streams that each send one large frame, and then stay open."""
    server, _, photos = _faces(site, idle_seconds=PATIENCE, staleness_seconds=PATIENCE)
    wire, idle = Wire(site, server), gauge(server, "VmRSS")
    frame = recognition_pb2.IdentifyStreamRequest(photo=photos[0].ljust(size, b"\0"))
    raw = frame.SerializeToString()
    with contextlib.ExitStack() as stack:
        path = RPC + "IdentifyStream"
        opened = [stack.enter_context(wire.left_open(path, [raw])) for _ in range(streams)]
        answered = sum(map(_is_answered, opened))
        peak = gauge(server, "VmHWM") - idle
        assert answered and peak < 3 * HELD_BYTES / MIB, peak
        eventually(lambda: gauge(server, "VmRSS") - idle < HELD_BYTES / MIB / 2)
        held = gauge(server, "VmRSS") - idle
    return {
        f"{streams} streams with a frame of {size / MIB:.0f} MiB each: answered": answered,
        "- memory above idle, at its peak and afterwards": f"{peak:,.0f} and {held:,.0f} MiB",
    }


def silent_callers(site, count):
    """Health requests that never come, from callers with no key, must not take the threads."""
    server = site.start(queue=1)
    client = site.crowd(server)
    wires = [Wire(site, server) for _ in range(count // CALLS_OF_A_CONNECTION + 1)]
    with contextlib.ExitStack() as stack:
        for number, wire in zip(range(count), itertools.cycle(wires)):
            path = f"/grpc.health.v1.Health/{('Check', 'Watch')[number % 2]}"
            stack.enter_context(wire.left_open(path, key=False))
        assert client.is_ready(PATIENCE)
        assert client.identify(vector=vector("p0")).person_id == "p0"
    return {"Silent callers without a key, beside which doors are answered": count}


def endurance(site, calls):
    server = site.start()
    client, wire = site.crowd(server, count=200), Wire(site, server)
    keyless = site.client(server, api_key="fw_wrong")
    people = [f"p{number}" for number in range(190, 210)]  # half of them strangers
    serial = {each: client.identify(vector=vector(each, 1)) for each in people}
    frame = recognition_pb2.IdentifyStreamRequest(
        collection="vectors", vector=Vector(values=vector("nobody"))
    )
    rehearsal = Applicant("new", vectors=[vector("new")]).request("vectors", dry_run=True)

    def call(number):
        person_id, kind = people[number // 20 % len(people)], number % 20
        if kind == 0:
            with wire.left_open(RPC + "IdentifyStream", [frame.SerializeToString()]):
                time.sleep(0.002)
        elif kind == 1:
            message = enrollment_pb2.BatchEnrollRequest(people=[rehearsal])
            with wire.left_open(RPC + "BatchEnroll", [message.SerializeToString()]) as stream:
                _is_answered(stream)
        elif kind == 2:
            assert refusal_of(keyless.identify, vector=vector("p0")).reason == "UNAUTHENTICATED"
        elif kind == 3:
            assert refusal_of(client.identify, vector=[1.0]).reason == Reason.INVALID_VECTOR
        elif kind == 4:
            assert client.get_person("p0").photo_count == 1
        elif kind == 5 and number % 200 == 5:
            churn.enroll(f"c{number}", vectors=[vector(f"c{number}")], override_guards=True)
            churn.delete_person(f"c{number}")
        else:
            answer, alone = client.identify(vector=vector(person_id, 1)), serial[person_id]
            assert answer == alone

    churn, readings, tenth = site.crowd(server, "churn"), [], calls // 10
    with ThreadPoolExecutor(8) as pool:
        for start in range(0, calls, tenth):
            list(pool.map(call, range(start, start + tenth)))
            eventually(lambda: _is_idle(server))
            readings.append((gauge(server, "VmRSS"), gauge(server, "Threads")))
    (warm, threads), (last, last_threads) = readings[2], readings[-1]
    # The pools fill as calls happen to overlap. A leak of one for each stream would be far more.
    assert last - warm < 25 and last_threads - threads < 20, readings
    return {
        f"Memory after 30% and all of {calls:,} mixed calls": f"{warm:.0f} and {last:.0f} MiB",
        "Threads then": f"{threads} and {last_threads}",
    }


def _is_answered(stream):
    try:
        next(stream)
    except grpc.RpcError as error:
        assert error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        return False
    return True


def doors_in_a_batch(site, calls):
    """Idle and busy spells alternate, so that both meet the same machine."""
    server, client, photos = _faces(site)
    serial = [client.identify(photo).person_id for photo in photos]
    client.create_collection("batch")
    enroller, numbers = site.client(server, "batch"), itertools.count()
    enrolled, idle, busy = [], [], []

    def knock(times):
        for number in range(calls // 2):
            started = time.monotonic()
            assert client.identify(photos[number % 8]).person_id == serial[number % 8]
            times.append(time.monotonic() - started)
            time.sleep(0.01)

    def batch():
        applicants = (
            Applicant(f"b{next(numbers)}", photo, override_guards=True) for photo in photos * 4
        )
        enrolled.extend(enroller.enroll_many(applicants))

    for _ in range(2):
        knock(idle)
        with repeating(batch, batch):
            knock(busy)
    assert enrolled and not any(outcome.reason for outcome in enrolled)
    return {
        "A door, idle": in_ms(idle),
        "A door during two batches, never refused": in_ms(busy),
    }
