# A head that keeps the studies, workers that come and go, and the arm's workstation.
# Push the image of ../Dockerfile to your registry, and put its name here and in job.yaml. On the arm's workstation, run
# `install -d -m 777 /var/tmp/rlsearch-ur5`; without an arm, delete the group `robot`. Then:
#   kubectl label node WORKSTATION rlsearch/arm=ur5
#   kubectl apply -f cluster.yaml -f job.yaml
#   kubectl logs --follow job/ppo
#   head=$(kubectl get pod -l ray.io/cluster=rlsearch,ray.io/node-type=head -o jsonpath='{.items[0].metadata.name}')
#   kubectl cp -c head "$head":/work/studies/ppo studies/ppo
#
# KubeRay generates the token. To use `ray job submit`, with --out under /work/studies:
#   export RAY_AUTH_TOKEN=$(kubectl get secret rlsearch -o jsonpath='{.data.auth_token}' | base64 -d)
#   kubectl port-forward service/rlsearch-head-svc 8265
#
# After a pause, run `platform robot resume` in the robot's pod, or on the workstation itself.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rlsearch-studies
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rlsearch
spec:
  rayVersion: "2.61.0"
  # KubeRay generates the token, and keeps it in a Secret with the cluster's name.
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 120
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0"
    template:
      spec:
        securityContext: &user
          runAsNonRoot: true
          runAsUser: 1000
          fsGroup: 1000
        containers:
          - name: head
            image: &image rlsearch:0.1.0
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
            volumeMounts:
              - {name: studies, mountPath: /work/studies}
        volumes:
          - name: studies
            persistentVolumeClaim: {claimName: rlsearch-studies}
  workerGroupSpecs:
    - groupName: workers
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          securityContext: *user
          containers:
            - name: worker
              image: *image
              resources:
                requests: {cpu: "4", memory: 4Gi}
                limits: {cpu: "4", memory: 4Gi}
    - groupName: robot
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        num-cpus: "0"
        resources: '"{\"ur5\": 1}"'
      template:
        spec:
          securityContext: *user
          nodeSelector:
            rlsearch/arm: ur5
          containers:
            - name: robot
              image: *image
              env:
                # At SIGTERM, Ray would let the arm go on for another 30 s.
                - {name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S, value: "0"}
              # A pod can't ask for real-time priority. It inherits the limit of the node's container runtime.
              # No CPU limit, since throttling would stall the control loop.
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 4Gi}
              volumeMounts:
                - {name: arm, mountPath: /var/tmp/rlsearch-ur5}
          volumes:
            # The arm's lock and its pause belong to the machine, and outlast the pod.
            - name: arm
              hostPath: {path: /var/tmp/rlsearch-ur5, type: Directory}
