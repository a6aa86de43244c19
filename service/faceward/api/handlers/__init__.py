"""A handler for each RPC. It parses, calls one use case and builds the reply."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):  # Importing a module registers its handlers.
    importlib.import_module(f"{__name__}.{_module.name}")
