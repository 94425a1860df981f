apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [coordinator.yaml, cpu-workers.yaml, gpu-workers.yaml]
images:
  - {name: ksweep, newName: registry.example.org/ksweep, newTag: latest}  # where you pushed ops/Containerfile's image
