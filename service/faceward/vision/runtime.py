"""Runs neural networks on OpenVINO, in the caller's thread."""

import sys
from typing import Any

from numpy.typing import NDArray

# Importing OpenVINO's converter reports to an analytics service. OpenVINO does without it.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino as ov

CORE = ov.Core()


class Network:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._idle = [self._compile()]

    def _compile(self) -> Any:
        settings = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
        return CORE.compile_model(self._model, "CPU", settings).create_infer_request()

    def __call__(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compile()
        outputs = list(request.infer([batch]).values())
        self._idle.append(request)
        return outputs
