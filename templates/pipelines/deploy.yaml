# The request that the example pipelines send.
name: deploy-web
target: web*
sls: [app]
lock: web
