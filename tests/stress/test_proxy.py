from tests.programs import program
from tools.stress import proxy
from tools.stress.rig import Site


def test_a_door_is_served_again_when_its_replica_goes_stale_freezes_or_dies(cluster, tmp_path):
    """The scenario fails if a door stays on the failed replica, or waits until its deadline."""
    program("haproxy")
    with Site(tmp_path, cluster) as site:
        assert len(proxy.failover(site)) == 6
