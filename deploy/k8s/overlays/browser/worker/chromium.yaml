apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  template:
    spec:
      securityContext:
        # Chromium's sandbox makes a user namespace, which RuntimeDefault forbids.
        seccompProfile: {type: Localhost, localhostProfile: heed/chromium.json}
      containers:
        - name: worker
          image: heed-browser:dev
          args: [worker, --listen, ":8080", --slots, "32", --tabs, "4", --grace, 2m]
          env:
            - {name: GOMEMLIMIT, value: 512MiB} # the rest is Chromium's
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 3Gi}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
