# Add to compose.yaml, with a second -f, to run on an NVIDIA GPU.
services:
  signserve:
    image: signserve-cuda # or Compose would start the CPU image, if that was built first
    pull_policy: build
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
