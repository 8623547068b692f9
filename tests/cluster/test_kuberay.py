"""`deploy/kuberay` against the operator's own schemas, in the folder KUBERAY_CRDS: its `config/crd/bases`."""

import os
from importlib import metadata
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.conftest import ROOT

OURS = {
    each["kind"]: each for file in (ROOT / "deploy/kuberay").iterdir() for each in yaml.safe_load_all(file.read_text())
}


def strict(schema):
    """Kubernetes drops a field that its schema doesn't name, so here that is an error."""
    if isinstance(schema, list):
        return list(map(strict, schema))
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return closed | {name: strict(value) for name, value in schema.items()}


@pytest.mark.skipif("KUBERAY_CRDS" not in os.environ, reason="KUBERAY_CRDS doesn't name KubeRay's schemas")
@pytest.mark.parametrize("kind", ["RayCluster", "RayJob"])
def test_the_operators_schema_takes_every_field(kind):
    text = Path(os.environ["KUBERAY_CRDS"], f"ray.io_{kind.lower()}s.yaml").read_text()
    crd, ours = yaml.load(text, yaml.CSafeLoader)["spec"], OURS[kind]
    (version,) = [each for each in crd["versions"] if f"{crd['group']}/{each['name']}" == ours["apiVersion"]]
    validator = jsonschema.Draft4Validator(strict(version["schema"]["openAPIV3Schema"]))
    assert [error.message for error in validator.iter_errors(ours)] == []
    assert not validator.is_valid({**ours, "spec": {**ours["spec"], "rayVresion": "2"}})


def test_the_files_name_the_versions_that_the_image_holds():
    cluster, job = OURS["RayCluster"]["spec"], OURS["RayJob"]["spec"]
    assert f"\nray=={cluster['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    pods = [group["template"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]
    images = {pod["spec"]["containers"][0]["image"] for pod in (*pods, job["submitterPodTemplate"])}
    assert images == {f"rlsearch:{metadata.version('rlsearch')}"}
    assert job["clusterSelector"] == {"ray.io/cluster": OURS["RayCluster"]["metadata"]["name"]}
