# The switches that are on by default, and the count that an autoscaler hides.
replicaCount: 2
leaderElection: {enabled: true} # Its default follows rbac.enabled.
podDisruptionBudget: {enabled: false}
rbac: {enabled: false}
serviceAccount: {create: false}
service: {enabled: false}
