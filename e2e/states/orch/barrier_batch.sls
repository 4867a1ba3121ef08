# The state barrier in batches, then a batch that a test can make fail without Salt's noticing.
deploy:
  salt.state:
    - tgt: web*
    - sls: barrier
    - batch: 1
    - pillar: {tag: {{ pillar.tag }}}

check:
  salt.function:
    - name: cmd.run
    - tgt: web*
    - batch: 1
    - arg: [exit {{ pillar.exit }}]
