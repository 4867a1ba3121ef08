deploy:
  salt.state:
    - tgt: web*
    - sls: fails_on_web2

roll back:
  salt.state:
    - tgt: web2
    - sls: changes
    - onfail:
      - deploy
