deploy:
  salt.state:
    - tgt: web*
    - sls: ok
    - subset: {{ pillar.subset }}
