import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.servers import ALONE, can_be_alone

ROOT = Path(__file__).parents[2]
VALIDATE = "import sys, yaml, ray.serve.schema as s; s.ServeDeploySchema(**yaml.safe_load(sys.argv[1]))"


@pytest.mark.slow
def test_two_replicas_caption_and_one_may_die(require, engine, clip, tmp_path):
    require(can_be_alone(), "needs network namespaces")
    # A process namespace too, so that none of Ray's processes outlives the test.
    command = [*ALONE, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", sys.executable]
    command += ["-m", "tests.deployment.ray_scenario", clip, tmp_path]
    env = os.environ | {"RAY_SERVE_DEFAULT_HTTP_HOST": "0.0.0.0"}  # as the image and the docs set it
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=env, timeout=400)
    assert "The scenario held." in result.stdout, result.stderr[-6000:]


def test_ray_accepts_the_kuberay_manifests_application(require):
    require(can_be_alone(), "needs network namespaces")
    _, service = yaml.safe_load_all((ROOT / "docker/ray/rayservice.yaml").read_text())
    subprocess.run([*ALONE, sys.executable, "-c", VALIDATE, service["spec"]["serveConfigV2"]], check=True)
    assert f"\nray=={service['spec']['rayClusterConfig']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
