"""Reports the badge of each MATCH to the controller, as a card that was read."""

import logging
import threading
import time

import osdp
from osdp import Capability, LibFlag, commands

from faceward.errors import FacewardError, Reason
from faceward.watch.door_settings import DoorSettings
from faceward.watch.osdp.bus import shared_bus
from faceward.watch.osdp.keys import given_key, store_key
from faceward.watch.osdp.line import Line
from faceward.watch.publish.outbox import Feed, Message

log = logging.getLogger(__name__)

_SILENCE_SECONDS = 8.0  # after which the standard calls a device offline
_START_SECONDS = 3.0
_ANSWER_SECONDS = 1.0  # for the poll that shows that the controller got a read
# Controllers signal to every reader's lamp and buzzer, and some mind if it has none.
_CAPABILITIES = [
    (Capability.CardDataFormat, 1, 0),
    (Capability.LEDControl, 1, 1),
    (Capability.AudibleControl, 1, 1),
]


class OsdpSender:
    kind = "osdp"

    def __init__(self, settings: DoorSettings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self._about = {"door": feed.door, "port": settings.osdp, "address": settings.osdp_address}
        self._needs_security = settings.osdp_secure != "off"
        self._paired_file = feed.home / f"osdp-{feed.door}.key"
        key = self._key()
        self._is_pairing = self._needs_security and key is None
        flags = [LibFlag.EnforceSecure] if key else [LibFlag.InstallMode] * self._is_pairing
        self._is_ready = threading.Event()
        self._started = time.monotonic()
        self._bus = shared_bus(settings.osdp, settings.osdp_baud)
        self._line = Line(
            self._bus, settings.osdp_address, self._check, needs_security=self._needs_security
        )
        osdp.set_log_handler(lambda _, __, text, *___: log.debug("libosdp: %s", text))
        self._device = osdp.PeripheralDevice(
            osdp.PDInfo(
                settings.osdp_address, self._line, key, flags=flags, baud_rate=settings.osdp_baud
            ),
            osdp.PDCapabilities([*_CAPABILITIES]),
            command_handler=self._obey,
        )
        if not self._needs_security:
            log.warning("badges cross the OSDP bus unencrypted", extra=self._about)
        self._device.start()
        self._is_ready.wait(_START_SECONDS)

    def send(self, message: Message) -> None:
        """Waits until the controller has the read, or until that is too late and is taken back."""
        if not (badge := message.row["badge"]):
            raise FacewardError(Reason.NO_BADGE, "the person has no badge to give the controller")
        card = self._settings.osdp_format
        read = osdp.events.CardRead(
            format=osdp.CardFormat.Unspecified if card.is_raw else osdp.CardFormat.Wiegand,
            data=card.encode(badge, self._settings.osdp_facility),
            bits=card.bits,
        )
        if problem := self._problem():
            raise ConnectionError(problem)
        line, seconds = self._line, message.seconds_left()
        line.allow_read(time.monotonic() + seconds)
        try:
            self._device.submit_event(read)
            line.has_arrived.wait(seconds)
        finally:
            self._device.flush_events()
            line.forbid_read()
        if not line.has_arrived.wait(_ANSWER_SECONDS * line.awaits_answer):
            raise TimeoutError("the controller did not take the read in time")

    def close(self) -> None:
        self._line.forbid_read()
        self._device.stop()
        self._bus.leave(self._settings.osdp_address)

    def _key(self) -> bytes | None:
        if self._settings.osdp_secure == "on":
            return given_key(self._settings.osdp_key_file)
        is_paired = self._needs_security and self._paired_file.exists()
        return given_key(self._paired_file) if is_paired else None

    def _problem(self) -> str:
        if self._bus.problem:
            return self._bus.problem
        if time.monotonic() - self._line.last_command > _SILENCE_SECONDS:
            return f"the controller does not poll address {self._settings.osdp_address}"
        if self._is_pairing:
            return "the controller has not set a key yet"
        if self._needs_security and not self._device.is_sc_active():
            return "the controller has no secure channel to it. Check that both have the same key"
        return ""

    def _check(self) -> None:
        problem = self._problem()
        is_early = not self._is_ready.is_set() and time.monotonic() - self._started < _START_SECONDS
        if problem and is_early and not self._bus.problem:
            self._feed.health.report("osdp", "it is connecting")
            return
        if self._feed.health.report("osdp", problem):
            if problem:
                log.error("controller unavailable: %s", problem, extra=self._about)
            else:
                log.info("controller connected", extra=self._about)
        self._is_ready.set()

    def _obey(self, command: osdp.Command) -> osdp.Command | None:
        self._device.get_command(timeout=0)  # libosdp also queues each one, without a limit
        match command:
            case commands.LED() | commands.Buzzer():
                return None
            case commands.Status(type=osdp.StatusReportType.Local):
                return commands.Status(type=command.type, report=bytes(2))  # tamper, power
            case commands.Status(type=osdp.StatusReportType.Reader):
                return command  # It has no further readers to report on.
            case commands.Keyset() if self._settings.osdp_secure == "pair":
                self._take_key(command.data)
                return None
        # Also a new address, speed or given key, which the next start would undo.
        raise osdp.NakError(osdp.NakCode.Record)

    def _take_key(self, key: bytes) -> None:
        try:
            store_key(self._paired_file, key)
        except OSError as error:
            log.error("the controller's key cannot be stored: %s", error, extra=self._about)
            raise osdp.NakError(osdp.NakCode.Record) from None
        self._is_pairing = False
        log.info("the controller's key is stored in %s", self._paired_file, extra=self._about)
