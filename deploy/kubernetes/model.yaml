# Holds pois.csv, which you put there, and model/, which the retraining job writes and the workers watch.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: geochirp
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
