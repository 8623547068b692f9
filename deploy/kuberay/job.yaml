# One search on the cluster of cluster.yaml. Deleting this job and applying it again resumes the search.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ppo
spec:
  entrypoint: platform search ppo --out /work/studies/ppo
  clusterSelector:
    ray.io/cluster: rlsearch
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
      containers:
        - name: submitter
          image: rlsearch:0.1.0
