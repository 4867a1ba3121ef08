# The state large on both minions, of which one may fail.
deploy:
  salt.state:
    - tgt: web*
    - sls: large
    - allow_fail: 1
    - pillar: {{ {'tag': pillar.tag, 'fails': pillar.fails} | json }}
