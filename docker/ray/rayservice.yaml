# signserve on KubeRay. Before `kubectl apply`:
#   docker build --target cuda --build-arg EXTRAS=formats,ray -t IMAGE . and put IMAGE in the one place below
#   kubectl create secret generic signserve --from-literal=api-key=...
# For CPUs alone, build the cpu target, and remove num_gpus and nvidia.com/gpu.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: signserve-data
spec:
  accessModes: [ReadWriteMany] # on a file system with working locks, such as NFS 4
  resources:
    requests:
      storage: 5Gi
---
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: signserve
spec:
  rayClusterDeletionDelaySeconds: 300 # for open streams to end after an upgrade; needs KubeRay 1.5
  serveConfigV2: |
    logging_config:
      enable_access_log: false
    applications:
      - name: signserve
        import_path: signserve.cluster:build
        route_prefix: /
        args:
          data_dir: /data
        deployments:
          - name: signserve
            ray_actor_options:
              num_cpus: 2
              num_gpus: 0.25
            autoscaling_config:
              min_replicas: 2
              max_replicas: 16
              target_ongoing_requests: 8 # streams for each replica; find yours with `signserve bench`
              upscale_delay_s: 10
              downscale_delay_s: 600
  rayClusterConfig:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        disable-usage-stats: "true"
      template:
        spec:
          securityContext: &unprivileged
            runAsNonRoot: true
            fsGroup: 10001
          containers:
            - name: ray-head
              image: &image signserve:ray
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                limits: {cpu: "2", memory: 4Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams:
          num-cpus: "8" # four replicas; the ninth core is for Ray's proxy
        template:
          spec:
            securityContext: *unprivileged
            containers:
              - name: ray-worker
                image: *image
                env:
                  - name: SIGNSERVE_API_KEY
                    valueFrom:
                      secretKeyRef: {name: signserve, key: api-key}
                resources:
                  limits: {cpu: "9", memory: 16Gi, nvidia.com/gpu: "1"}
                volumeMounts:
                  - {name: data, mountPath: /data}
            volumes:
              - name: data
                persistentVolumeClaim: {claimName: signserve-data}
