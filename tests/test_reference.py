import pytest

from tools.reference import PAGES


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_the_reference_is_current(file):
    assert file.read_text(encoding="utf-8") == PAGES[file](), "run: python -m tools.reference"
