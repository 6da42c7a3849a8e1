apiVersion: apps/v1
kind: Deployment
metadata:
  name: geochirp
spec:
  replicas: 2 # up to the input topic's partition count
  selector:
    matchLabels: { app.kubernetes.io/name: geochirp }
  template:
    metadata:
      labels: { app.kubernetes.io/name: geochirp }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "6066" }
    spec:
      enableServiceLinks: false # or the Service would set GEOCHIRP_PORT to a URL
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: geochirp
          args: [worker, --model, /store/model]
          envFrom:
            - configMapRef: { name: geochirp }
            - secretRef: { name: geochirp, optional: true } # GEOCHIRP_TOKEN, GEOCHIRP_SASL_PASSWORD
          ports:
            - { name: http, containerPort: 6066 }
          startupProbe: # a new pod compiles its kernels before it listens
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi } # ample for 5 million posts a day; for more, see Sizing in docs/speed.md
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: store, mountPath: /store, readOnly: true }
            - { name: scratch, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: store, persistentVolumeClaim: { claimName: geochirp } }
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: geochirp
spec:
  selector: { app.kubernetes.io/name: geochirp }
  ports:
    - { name: http, port: 6066, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: geochirp
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: geochirp }
