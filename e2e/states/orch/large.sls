# The state large on both minions, of which one may fail.
deploy:
  salt.state:
    - tgt: web*
    - sls: large
    - allow_fail: 1
    # On a busy machine a large return can take longer than the 15 s for which Salt waits by default.
    - timeout: 300
    - pillar: {{ {'tag': pillar.tag, 'fails': pillar.fails} | json }}
