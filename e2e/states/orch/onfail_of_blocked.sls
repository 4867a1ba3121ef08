migrate:
  test.fail_without_changes

warm the cache:
  test.fail_without_changes

deploy:
  salt.state:
    - tgt: web1
    - sls: ok
    - require:
      - migrate

roll back:
  salt.state:
    - tgt: web1
    - sls: changes
    - onfail:
      - deploy
