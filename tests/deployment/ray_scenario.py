"""Two replicas on a local Ray Serve. test_ray.py runs this in a network with no route out, as Ray probes for one."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import ray
import yaml
from ray import serve
from websockets.exceptions import ConnectionClosed

from signserve.cluster import build
from tests import made_up
from tests.servers import Server, camera, eventually, keypoint_file

KEY = {"Authorization": "Bearer sesame"}
FINALS = 'captions_total{kind="final"}'


def scenario(clip, folder):
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "there is a route out"
    ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=100 << 20)
    application = build({"api_key": "sesame", "data_dir": folder, "device": "cpu"})
    deployment, arguments = application._bound_deployment, application._bound_deployment.init_args
    two = deployment.options(
        autoscaling_config={"min_replicas": 2, "max_replicas": 2}, ray_actor_options={"num_cpus": 1}
    )
    _, service = yaml.safe_load_all((Path(__file__).parents[2] / "docker/ray/rayservice.yaml").read_text())
    assert service["spec"]["rayClusterDeletionDelaySeconds"] >= two._deployment_config.graceful_shutdown_timeout_s
    serve.run(two.bind(*arguments))
    url = "http://127.0.0.2:8000"  # which a proxy that listens on 127.0.0.1 alone would not answer
    frames = camera(clip)
    with httpx.Client(base_url=url, headers=KEY, timeout=60, trust_env=False) as http, ExitStack() as stack:
        server = Server(None, url, http, None)
        assert httpx.get(f"{url}/models", trust_env=False).status_code == 401
        token = http.post("/tokens").json()["token"]
        streams = [stack.enter_context(server.stream(subprotocols=["token", token])) for _ in range(6)]
        assert "permessage-deflate" in streams[0].socket.request.headers["Sec-WebSocket-Extensions"]
        assert "Sec-WebSocket-Extensions" not in streams[0].socket.response.headers
        assert all(stream.play(frames) == ["family"] for stream in streams)
        eventually(lambda: server.metric(FINALS) == server.metric("streams_active") == 6)
        assert {server.metric(FINALS) for _ in range(10)} == {6}

        http.put("/vocabularies/mine", json={"glosses": []}).raise_for_status()
        wave = keypoint_file(made_up.track())
        http.post("/vocabularies/mine/examples?gloss=hello", content=wave).raise_for_status()
        assert {server.predict(wave, vocabulary="mine").json()["gloss"] for _ in range(10)} == {"hello"}

        replicas = [a for a in ray.util.list_named_actors(all_namespaces=True) if "#signserve#" in a["name"]]
        assert len(replicas) == 2
        ray.kill(ray.get_actor(**replicas[0]))
        survivors = 0
        for stream in streams:
            with suppress(ConnectionClosed):
                survivors += stream.play(camera(clip, 10_000)) == ["family"] * 2
        assert 0 < survivors < len(streams)  # so both had been captioning

        with server.stream(additional_headers=KEY) as fresh:
            assert fresh.play(frames) == ["family"]
        eventually(lambda: server.metric(FINALS) == 6 + survivors + 1)
    print("The scenario held.", flush=True)


if __name__ == "__main__":
    scenario(Path(sys.argv[1]), sys.argv[2])
