from tools.stress import replicas


def test_simultaneous_first_starts_migrate_once_and_make_one_admin_key(site):
    replicas.first_starts(site, count=3)


def test_deletions_and_revocations_hold_at_once_here_and_within_the_bound_there(site):
    replicas.deletions_and_revocations(site, count=2)


def test_replicas_shut_during_an_outage_and_end_equal_to_the_database(site):
    replicas.outages(site, rounds=1)


def test_a_replica_that_wakes_past_the_bound_matches_nobody_deleted(site):
    replicas.frozen_replica(site)


def test_a_replica_frozen_in_a_write_is_overruled_or_named(site):
    replicas.frozen_writer(site, count=1)


def test_one_replica_builds_each_generation_and_the_other_takes_over_if_it_dies(site):
    replicas.generations(site, count=2)


def test_a_running_replica_notices_a_restore(site):
    replicas.restore(site)
