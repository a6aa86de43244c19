from tests.replica.conftest import site

__all__ = ["site"]
