# Add to compose.yaml, with a second -f, to run on an NVIDIA GPU.
services:
  signserve:
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
