# Trains on the input topic's last 30 days and publishes the model. Running workers switch to it by themselves.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: geochirp-retrain
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 7200
      template:
        spec:
          restartPolicy: Never
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: train
              image: geochirp
              command: [sh, -ec]
              args:
                - >-
                  exec geochirp train --pois /store/pois.csv --out /store/model
                  --posts "kafka://${GEOCHIRP_BROKER}/${GEOCHIRP_INPUT_TOPIC:-tweets}"
                  --since "`date -u -d '30 days ago' +%FT%TZ`"
              envFrom:
                - configMapRef: { name: geochirp }
                - secretRef: { name: geochirp, optional: true }
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { memory: 16Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: store, mountPath: /store }
                - { name: scratch, mountPath: /data }
                - { name: scratch, mountPath: /tmp }
          volumes:
            - { name: store, persistentVolumeClaim: { claimName: geochirp } }
            - { name: scratch, emptyDir: {} }
