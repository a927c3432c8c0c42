name: billing
timezone: Europe/Dublin
awake: [Mon-Fri 08:00-20:00]
tiers:
  - {provider: aws, kind: rds, region: eu-west-1, tags: {app: billing}}
  - {provider: aws, kind: eks, region: eu-west-1, cluster: billing}
