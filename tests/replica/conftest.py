import pytest

from tools.stress.rig import Site


@pytest.fixture
def site(request, backend, tmp_path):
    """Servers that start quickly, on each database in turn."""
    cluster = request.getfixturevalue("cluster") if backend == "postgresql" else None
    with Site(tmp_path, cluster) as made:
        yield made
