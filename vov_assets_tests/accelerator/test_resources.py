import pytest

from vov_assets_tests.helpers import HEADER, job, lines, parse


def read(tmp_path, **fields):
    (found,), _, summary = parse(tmp_path, HEADER + lines([job(1, **fields)]))
    return found, summary.warnings


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, (1, None, 0)),
        ({"RESOURCES": "linux64 CORES/4 RAM/2000 GPUS/1"}, (4, 2000, 1)),
        ({"RESOURCES": "CPUS/3"}, (3, None, 0)),
        ({"RESOURCES": "CORES#16 RAM#64000"}, (1, None, 0)),
        ({"RESOURCES": "CORES/2 RAM/100", "GRABBED": "CORES#8"}, (8, 100, 0)),
        ({"RESOURCES": "CORES/2 & RAM/900 | CORES/8 GPUS/1"}, (2, 900, 0)),
        ({"RESOURCES": "(CORES/2 OR CORES/8) AND (RAM/1 | (RAM/2 GPUS/1))"}, (2, 1, 0)),
        ({"RESOURCES": "!CORES/8 NOT (GPUS/1 RAM/5) RAM/7"}, (1, 7, 0)),
        ({"RESOURCES": "CORES/2", "DPHOSTS": "a a b"}, (3, None, 0)),
        ({"RESOURCES": "MYCORES/9 Limit:RAM/4 RAM/2G"}, (1, 2048, 0)),
    ],
)
def test_cores_memory_and_gpus(tmp_path, fields, expected):
    found, warnings = read(tmp_path, **fields)
    assert ((found["cores"], found["requested_ram_mb"], found["gpus"]), warnings) == (expected, [])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, None),
        ({"LICENSES": "sim dc"}, [("dc", 1), ("sim", 1)]),
        ({"RESOURCES": "License:sim#3", "LICENSES": "sim"}, [("sim", 3)]),
        ({"RESOURCES": "License:sim#3", "GRABBED": "Limit:u#1 License:sim_v2#2"}, [("sim_v2", 2)]),
        ({"RESOURCES": "(License:a | License:b#2) !License:c"}, [("a", 1)]),
    ],
)
def test_licence_tokens(tmp_path, fields, expected):
    assert read(tmp_path, **fields)[0]["license_counts"] == expected


@pytest.mark.parametrize(
    "text", ["(CORES/4", "CORES/4))", "CORES/4 RAM/lots", "CORES/4 GPUS/" + "9" * 30, "(" * 9999 + "CORES/4"]
)
def test_an_expression_that_cannot_be_parsed_keeps_the_job(tmp_path, text):
    found, (warning,) = read(tmp_path, RESOURCES=text)
    assert (found["cores"], found["resources"]) == (4, text)
    assert "line 4: RESOURCES cannot be parsed" in warning
