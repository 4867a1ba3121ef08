deploy:
  salt.state:
    - tgt: web1
    - sls: secret
    - pillar: {db_password: "from-the-master-{{ 6 * 7 }}"}
