"""The tables of devices, and of the GPU models that evaluations ran on."""

from datetime import timedelta

import attrs
import pytest
from samples import CORPUS, START, V100, needs_data, run

from evaluation import summarize
from evaluation.frames.frame import Frame
from evaluation.summaries.inventory.devices import devices
from evaluation.summaries.inventory.used import gpu_models, machines_of
from machine import Gpu, Machine, catalog
from machine.nvidia_smi import read_nvidia_smi

GIB = 2**30
H100 = Gpu("NVIDIA H100 80GB HBM3", memory=81559 * 2**20, nvlinks=18, driver_version="570.86")


def host(*gpus, name="n1", **facts):
    return Machine(hostname=name, gpus=gpus, **facts)


def shown(*machines, device="gpu"):
    rows = devices(machines, alike_as_one=True)
    return [(row.host_name, row.name, row.count) for row in rows if row.device == device]


@pytest.mark.parametrize(
    "other",
    [
        attrs.evolve(H100, driver_version="535.54", memory=81008 * 2**20, max_sm_mhz=1755),
        attrs.evolve(H100, nvlinks=0, pcie_generation=4, pcie_width=8),
        Gpu("h100-80gb-hbm3"),
    ],
)
def test_equal_gpus_of_a_host_are_one_row_however_they_were_recorded(other):
    records = [host(other, other), host(H100, H100, H100, other), host(other, name=None)]
    assert shown(*records) == shown(*records[::-1]) == [("n1", H100.name, 4)]
    [_, row] = devices(records, alike_as_one=True)
    assert (row.memory, row.interconnect_bandwidth) == (H100.memory, 450)


@needs_data
def test_a_real_file_without_a_host_adds_no_row_to_the_host_that_has_its_gpus():
    gpus = read_nvidia_smi(CORPUS / "nvidia-smi" / "h100-x8-v12.xml")
    assert shown(host(*gpus, name=None)) == [(None, H100.name, 8)]
    assert shown(host(*gpus, name=None), host(*gpus), host(H100)) == [("n1", H100.name, 8)]


def test_other_hosts_slices_and_memory_sizes_stay_apart():
    small, large = (Gpu("RTX 3080", memory=size * GIB) for size in (10, 12))
    piece = attrs.evolve(H100, mig_sms=16, mig_memory=10 * GIB)
    records = [host(small, large, H100, piece, piece), host(H100, name="n2")]
    assert shown(*records, host(Gpu("T4"), name=None)) == [
        *[("n1", "RTX 3080", 1)] * 2,
        ("n1", H100.name, 1),
        ("n1", f"{H100.name} MIG 16 SMs 10 GiB", 2),
        ("n2", H100.name, 1),
        (None, "T4", 1),
    ]


def test_a_hosts_cpu_is_one_row_though_its_memory_moved_or_a_file_did_not_name_it():
    records = [host(), *(host(cpu_name="Xeon", memory=64 * GIB - lost) for lost in (0, 4096))]
    assert shown(*records, device="cpu") == [("n1", "Xeon", 1)]


def test_each_gpu_model_is_counted_across_hosts_and_its_name_finds_its_evaluations(store):
    store.record_many(
        [
            run(machine=host(H100, H100), gpus=[0, 1], day=0),
            run(machine=host(Gpu("H100 80GB HBM3"), name="n2"), day=3),
            run(machine=host(H100, Gpu("Tesla T4"), name="n3"), gpus=[1], day=1),
            run(machine=host(Gpu("Mystery"), name=None), day=2),
            run(machine=host(Gpu()), day=4),
            run(gpus=[], day=5),
        ]
    )
    table = gpu_models(Frame.of(store.find()))
    assert [
        (row.name, row.hosts, row.evaluations, row.last_used - START, row.theoretical_gflops)
        for row in table
    ] == [
        (H100.name, 2, 2, timedelta(3), 66900),
        ("Mystery", None, 1, timedelta(2), None),
        ("Tesla T4", 1, 1, timedelta(1), 8100),
    ]
    assert [len(list(store.find(gpu=row.name))) for row in table] == [2, 1, 1]
    assert table.notes[0] == "Left out 1 evaluation on an unnamed GPU."


def test_only_the_selected_evaluations_give_machines_and_models():
    frame = Frame.of([run(day=0), run(gpus=[1], day=1), run(machine=host(H100), day=2)])
    assert machines_of(frame) == [host(H100), V100]
    frame.numbers = frame.numbers[:2]
    assert machines_of(frame) == [V100]
    assert [(row.name, row.evaluations) for row in gpu_models(frame)] == [(V100.gpus[0].name, 2)]
    assert machines_of(Frame.of([])) == gpu_models(Frame.of([])).rows == []


def test_a_new_changed_or_removed_catalog_takes_effect_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALUATION_HOME", str(tmp_path))
    frame, file = Frame.of([run(machine=host(Gpu("Ours")))]), tmp_path / "gpus.csv"

    def peaks():
        tables = gpu_models(frame), summarize("base", frame), devices(machines_of(frame))
        return {table.rows[-1].theoretical_gflops for table in tables}

    versions = {catalog.version()}
    assert peaks() == {None}
    for peak in (100, 200):
        file.write_text(f"name,fp32_gflops\nOurs,{peak}\n")
        assert peaks() == {peak}
        versions |= {catalog.version(), catalog.version()}
    file.unlink()
    assert (peaks(), len(versions)) == ({None}, 3)
