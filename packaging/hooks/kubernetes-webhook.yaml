# Lets fleetpulse choose among the GPU types that a pod's required node affinity lists, in
# namespaces with the label fleetpulse/route=true. docs/routing.md explains the rest.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: fleetpulse
webhooks:
  - name: route.fleetpulse.internal
    clientConfig:
      service:
        namespace: fleetpulse
        name: fleetpulse
        port: 9840
        # `record` only annotates pods, and `apply` also sets their affinity. The last part is
        # fleetpulse's name for this cluster: the `cluster` of its collector.
        path: /v1/route/kubernetes/record/kubernetes
      # The authority behind the daemon's certificate, as base64 of its PEM file.
      caBundle: ""
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector:
      matchLabels:
        fleetpulse/route: "true"
    # No other pod is sent to fleetpulse, or waits for it.
    matchConditions:
      - name: has-required-node-affinity
        expression: >-
          has(object.spec.affinity) && has(object.spec.affinity.nodeAffinity) &&
          has(object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution)
    failurePolicy: Ignore
    # The least that Kubernetes allows. fleetpulse itself gives up after a tenth of this.
    timeoutSeconds: 1
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
