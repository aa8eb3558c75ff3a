"""All that we use of Dagster beyond its public API stands in defs/internals.py."""

import ast

import dagster as dg
import pytest
from dagster._annotations import is_public

from vov_assets_tests.helpers import ROOT

CONTEXTS = [dg.AssetExecutionContext, dg.OpExecutionContext, dg.InputContext, dg.OutputContext]
CONTEXTS += [dg.SensorEvaluationContext, dg.ScheduleEvaluationContext]
BY_RECEIVER = {
    "instance": [dg.DagsterInstance],
    "context": CONTEXTS,
    "result": [dg.ExecuteInProcessResult],
    "run": [dg.DagsterRun],
}
OTHERS = [dg.Definitions, dg.AssetsDefinition, dg.JobDefinition, dg.PartitionsDefinition, dg.DagsterEvent, dg.AssetKey]
ALL = [*OTHERS, *(kind for kinds in BY_RECEIVER.values() for kind in kinds)]


def is_internal(name, kinds):
    """Tells whether one of these classes has such a method or property, and none marks it as public."""
    bases = [base for kind in kinds for base in kind.__mro__ if base.__module__.startswith("dagster")]
    members = [vars(base)[name] for base in bases if name in vars(base)]
    members = [member for member in members if callable(member) or isinstance(member, property)]
    return bool(members) and not any(map(is_public, members))


def internals_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom | ast.Import):
            modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from (module for module in modules if module.startswith("dagster."))
        elif isinstance(node, ast.Attribute):
            receiver = ast.unparse(node.value).rpartition(".")[2].lstrip("_")
            # On any other receiver, a name of one word, such as `join`, need not be Dagster's.
            if is_internal(node.attr, BY_RECEIVER.get(receiver, ALL if "_" in node.attr.strip("_") else [])):
                yield node.attr


def test_no_other_file_uses_them():
    paths = [path for package in ("defs", "orchestration") for path in (ROOT / "vov_assets" / package).glob("*.py")]
    assert {path.name: found for path in paths if (found := set(internals_in(path.read_text())))}.keys() == {
        "internals.py"
    }


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from dagster._core.launcher import WorkerStatus", ["dagster._core.launcher"]),
        ("self._instance.get_runs()", ["get_runs"]),
        ("definitions.resolve_job_def(name)", ["resolve_job_def"]),
        ("result.success", ["success"]),
        ("context.instance.get_run_records()", []),
    ],
)
def test_they_are_found(source, found):
    assert list(internals_in(source)) == found
