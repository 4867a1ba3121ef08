# The command is the id, so it is also in the state's key, and in the comment of what it blocks.
"false --token {{ pillar.from_master.generated }}":
  cmd.run
restart:
  test.succeed_without_changes:
    - require:
      - cmd: "false --token {{ pillar.from_master.generated }}"
