name: cluster update
kind: orchestration
sls: cluster.update
pillar:
  nodes: &nodes [web1, web2, web3, web4]
  version: "2.0"
  migration: false
expect:
  minions: *nodes
lock: cluster
on_timeout: stop
finally:
  target: *nodes
  sls: cluster.restore_timer
