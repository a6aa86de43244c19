from tools.stress import leaks
from tools.stress.rig import Site


def test_no_plaintext_is_in_the_database_its_backup_the_log_or_the_metrics(site):
    leaks.plaintext(site, count=20)


def test_deleted_bytes_leave_sqlite_despite_moved_rows_a_restart_and_a_reader(tmp_path):
    with Site(tmp_path) as site:
        leaks.erasure(site, count=1000)


def test_keys_are_revoked_while_a_deletion_is_swept(tmp_path):
    with Site(tmp_path) as site:
        leaks.large_erasure(site, megabytes=20)


def test_a_deleted_person_leaves_the_basis_and_the_filters_of_others(site):
    leaks.fitted_erasure(site, count=10)
