# Three hosts behind a Service. Make its two secrets first, and push the image where the cluster finds it:
#   kubectl create secret generic code-mode-host --from-literal=token="$(openssl rand -hex 32)"
#   kubectl create secret tls code-mode-host-tls --cert=cert.pem --key=key.pem
apiVersion: apps/v1
kind: Deployment
metadata:
  name: code-mode-host
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: code-mode-host }
  template:
    metadata:
      labels: { app: code-mode-host }
    spec:
      automountServiceAccountToken: false
      # Longer than --drain-timeout.
      terminationGracePeriodSeconds: 310
      containers:
        - name: host
          image: code-mode-host
          args:
            - --listen=ws://0.0.0.0:4500
            - --token-file=/secrets/token/token
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            - --drain-timeout=300000
          ports:
            - { name: cells, containerPort: 4500 }
          readinessProbe:
            httpGet: { path: /readyz, port: cells, scheme: HTTPS }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: cells, scheme: HTTPS }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 8Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: token, mountPath: /secrets/token, readOnly: true }
            - { name: tls, mountPath: /secrets/tls, readOnly: true }
      volumes:
        - { name: token, secret: { secretName: code-mode-host } }
        - { name: tls, secret: { secretName: code-mode-host-tls } }
---
apiVersion: v1
kind: Service
metadata:
  name: code-mode-host
spec:
  selector: { app: code-mode-host }
  ports:
    - { name: cells, port: 4500, targetPort: cells }
---
# A host never opens a connection.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: code-mode-host
spec:
  podSelector:
    matchLabels: { app: code-mode-host }
  policyTypes: [Egress]
