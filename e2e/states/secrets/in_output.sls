call:
  cmd.run:
    - name: |
        echo "> X-Api-Key: $A"; echo "{\"client_secret\": \"$B\"}"; echo "fetching https://app:$A@git.example.com"
        for prefix in ghp_ glpat- xoxb-1- hvs.; do echo "refused $prefix$C"; done; exit 1
    - env:
      - A: {{ pillar.from_master.generated }}
      - B: {{ pillar.from_master.words | yaml_dquote }}
      - C: {{ pillar.from_master.token_body }}
