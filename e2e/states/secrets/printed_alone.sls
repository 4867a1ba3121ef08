migrate:
  cmd.run:
    - name: |
        DB_PASSWORD={{ pillar.from_master.words | quote }}; echo "login failed for $DB_PASSWORD" >&2; exit 1
