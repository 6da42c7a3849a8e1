apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [model.yaml, worker.yaml, retrain.yaml]
images:
  - name: geochirp
    newName: registry.example.com/geochirp # where you pushed the image
    newTag: 0.1.0
configMapGenerator:
  - name: geochirp # any option, as GEOCHIRP_*
    literals:
      - GEOCHIRP_BROKER=kafka:9092
