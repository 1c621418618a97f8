import pytest

from sbmcheck import resources


@pytest.fixture
def write_cgroup_file(write_file, monkeypatch, tmp_path):
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    return write_file


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}),
        (
            "4:memory:/other\n3:cpu,cpuacct:/job/step",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "250000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/job/step/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/job/step/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_nested_cgroup_cpu_quota_bounds_the_worker_count(
    write_cgroup_file, monkeypatch, membership, files
):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    assert resources.count_usable_cores() == 64
    for name, text in (files | {"membership": membership}).items():
        write_cgroup_file(name, text + "\n")
    assert resources.choose_worker_count(None, 0) == 3


def test_cgroup_memory_limit_bounds_the_worker_count(write_cgroup_file, monkeypatch):
    write_cgroup_file("membership", "0::/job/step\n")
    write_cgroup_file("job/step/memory.max", "max\n")
    write_cgroup_file("job/memory.max", "1000000000\n")
    monkeypatch.setattr(resources, "get_memory_limit", resources.get_memory_limit.__wrapped__)
    assert [resources.choose_worker_count(8, size) for size in (0, 2e8, 6e8)] == [3, 2, 1]
    assert not resources.fits_in_memory(9e8)
