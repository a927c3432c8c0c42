name: store
timezone: Europe/Paris
awake: [Mon-Fri 08:00-20:00]
tiers:
  - {provider: aws, region: eu-west-1, tags: {app: shop, tier: db}}
  - together:
      - {provider: aws, kind: asg, region: eu-west-1, names: [shop-workers]}
      - provider: gcp
        project: acme-dev
        labels: {app: shop, tier: {present: true}}
        exclude: [shop-app-2]
