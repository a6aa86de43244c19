from tools.stress.kills import kills


def test_sigkill_loses_no_acknowledged_write_and_leaves_nobody_half_written(site):
    kills(site, count=2)
