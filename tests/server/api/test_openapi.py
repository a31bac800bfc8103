import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import serve

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


@pytest.mark.slow
def test_schemathesis_finds_no_fault(tmp_path):
    with serve("--data-dir", tmp_path, "--api-key", "sesame") as server:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            "--checks",
            CHECKS,
        ]
        command += ["-H", "Authorization: Bearer sesame", "--seed=0", "--max-examples=20", "--phases=coverage,fuzzing"]
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | {"NO_PROXY": "127.0.0.1"}
        )
    assert result.returncode == 0, result.stdout
