"""scripts/bench rewrites its own parts of the page, and nothing else."""
import shutil

import pytest

from benchmarks import page
from rig import workspace


@pytest.fixture
def copy(tmp_path):
    path = shutil.copy(workspace.TOP / "docs/benchmarks.md", tmp_path / "page")
    page.update(path, "This machine.", "scaling", ["old", "older"], True)
    page.update(path, "This machine.", "lookups", [r"kept \1"], True)
    return path


def test_a_topic_replaces_only_its_own_tables(copy):
    before = copy.read_text()
    page.update(copy, "This machine.", "scaling", ["new"], True)
    assert r"kept \1" in before and copy.read_text() == before.replace("old\n\nolder", "new")


def test_a_new_topic_that_fails_midway(copy):
    page.update(copy, "This machine.", "novel", ["first"], False)
    assert "first\n\n`scripts/bench novel` has not been completed on this machine.\n" \
        "<!-- end -->\n\n## Accuracy\n" in copy.read_text()


def test_figures_of_another_machine_are_dropped(copy):
    page.update(copy, "That machine.", "scaling", ["new"], True)
    blocks = dict(page.BLOCK.findall(copy.read_text()))
    assert (blocks["machine"], blocks["scaling"]) == ("That machine.", "new")
    assert blocks["lookups"] == page.missing("lookups")
