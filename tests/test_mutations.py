"""Each fuzz target survives its seeds, and seeded mutations of them."""
import os
import subprocess

import pytest

from fuzz import seeds
from rig import workspace


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_mutations(target, tmp_path):
    paths = seeds.write(target, tmp_path)
    mutations = getattr(seeds.module(target), "MUTATIONS", 1000)
    done = subprocess.run(
        [workspace.BUILD / f"obj/tests/fuzz/fuzz_{target}", str(mutations), *paths], cwd=tmp_path,
        env={**os.environ, "CAIRN_FUZZ_FIXTURES": str(tmp_path / "fixtures")},
        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    report = done.stderr.decode(errors="replace")[-6000:]
    assert done.returncode == 0 and f"ran {len(paths) + mutations} inputs" in report, report
