# On top of values.yaml.
cron: {enabled: true}
