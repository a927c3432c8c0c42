name: search
timezone: Europe/Paris
awake: [Mon-Fri 08:00-20:00]
tiers:
  - {provider: gcp, kind: cloudsql, project: acme-dev, labels: {app: search}}
  - {provider: gcp, kind: gke, project: acme-dev, location: europe-west1, cluster: search}
