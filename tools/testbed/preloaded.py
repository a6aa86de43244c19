"""What takes seconds at each start, done once in the process that `forked.py` forks from."""

import gc
import importlib
import pkgutil
import threading

import faceward
from faceward.inference import x86
from faceward.process import hardware
from faceward.search import index
from tools.testbed import kernels

_IMPORTED_ON_USE = (
    *("alembic.command", "onnx", "psycopg", "rich.progress"),
    *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"),
)

gc.disable()
own = [module.name for module in pkgutil.walk_packages(faceward.__path__, "faceward.")]
for name in (*own, *_IMPORTED_ON_USE):
    if name != "faceward.__main__":
        importlib.import_module(name)

index.warm_up()
if x86.chosen():  # OpenVINO would start threads.
    for build in kernels.MODELS_OF_A_DOOR:
        kernels.compile_for(build)
importlib.reload(hardware)  # so that each fork goes by its own settings
assert threading.active_count() == 1, "a fork would lack the other threads"
gc.freeze()
gc.enable()
