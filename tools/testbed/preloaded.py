"""What takes seconds at each start, done once in the process that `forked.py` forks from."""

import alembic.command  # noqa: F401
import onnx  # noqa: F401

import faceward.api.server  # noqa: F401
from faceward.search import index

index.warm_up()
