# Two jobs to extend; example.gitlab-ci.yml shows how. The runner needs saltproof on its PATH.
#
#   SALTPROOF_URL      where the service is
#   SALT_REQUEST       the request file, YAML or JSON
#   SALT_PILLAR_<key>  a pillar value, always a string

.saltproof:
  # GitLab signs this token for each job, so no secret is stored. To use a static token instead,
  # remove id_tokens and add SALTPROOF_TOKEN as a masked CI/CD variable.
  id_tokens:
    SALTPROOF_TOKEN:
      aud: $SALTPROOF_URL
  artifacts:
    when: always
    reports:
      junit: salt-report/junit.xml
    paths:
      - salt-report/

# Gathers the client's arguments in "$@". The shell never reads a value as code.
.saltproof-arguments:
  script:
    - |
      set -- --file="$SALT_REQUEST" --junit=salt-report/junit.xml --markdown=salt-report/report.md --html=salt-report/report.html
      for name in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^SALT_PILLAR_[A-Za-z0-9_]+$/) print name }'); do
        set -- "$@" --pillar="${name#SALT_PILLAR_}=$(printenv "$name")"
      done

.saltproof-dry-run:
  extends: .saltproof
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  script:
    - !reference [.saltproof-arguments, script]
    - saltproof run "$@" --test

.saltproof-apply:
  extends: .saltproof
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  interruptible: false
  script:
    - !reference [.saltproof-arguments, script]
    - saltproof run "$@"
