"""Runs any ONNX file that takes square pictures, as it is."""

from dataclasses import dataclass
from pathlib import Path

from faceward.errors import invalid
from faceward.inference.runtime import _CORE, Network, channels, ops, picture_input


@dataclass(frozen=True, slots=True)
class Preprocessing:
    """A network's input is (pixel − mean) / scale, in RGB or BGR order."""

    bgr: bool = False
    mean: float = 0.0
    scale: float = 1.0

    def __str__(self) -> str:
        return f"{'BGR' if self.bgr else 'RGB'}, (x − {self.mean:g}) / {self.scale:g}"


def open_network(
    file: Path, side: int, preprocessing: Preprocessing, copies: int = 1, count: int = 1
) -> Network:
    """A network from uint8 RGB pictures (count, side, side, 3) to the file's first output.

    The file may take its channels first or last.
    """
    try:
        model = _CORE.read_model(model=file.read_bytes())
    except RuntimeError as error:
        raise invalid(f"{file.name} is not an ONNX file that OpenVINO can read.") from error
    for unused in [each for each in model.get_parameters() if not each.output(0).target_inputs]:
        model.remove_parameter(unused)  # Some exporters list their weights as inputs too.
    if len(model.inputs) != 1:
        raise invalid(f"{file.name} has {len(model.inputs)} inputs, and must take one picture.")
    given = model.get_parameters()[0]
    shape = [size.get_length() if size.is_static else None for size in given.partial_shape]
    channels_last = len(shape) == 4 and shape[3] == 3
    wanted = [count, side, side, 3] if channels_last else [count, 3, side, side]
    try:
        if len(shape) != 4 or any(shape[i] not in (None, wanted[i]) for i in (1, 2, 3)):
            raise RuntimeError("another size")
        model.reshape(wanted)
    except RuntimeError as error:
        message = f"{file.name} takes {given.partial_shape}, not {side}×{side} colour pictures."
        raise invalid(message) from error

    parameter, x = picture_input(count, side, side)
    if preprocessing.bgr:
        x = ops.gather(x, [2, 1, 0], 1)
    x = ops.divide(ops.subtract(x, channels(preprocessing.mean)), channels(preprocessing.scale))
    if channels_last:
        x = ops.transpose(x, [0, 2, 3, 1])
    given.output(0).replace(ops.convert(x, given.get_element_type()).output(0))
    return Network(parameter, ops.convert(model.get_results()[0].input_value(0), "f32"), copies)
