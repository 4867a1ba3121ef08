# Example Prometheus rules for a saltproof service that has the setting watch.
groups:
  - name: saltproof-fleet
    rules:
      - alert: SaltMinionsFailing
        expr: max(saltproof_fleet_minions{status="failed"}) > 0
        for: 15m
        annotations:
          summary: "States fail on {{ $value }} minions. `saltproof fleet` gives the causes."
      - alert: SaltMinionsStale
        # Longer than an hourly schedule, which ends the staleness that follows a gap.
        expr: max(saltproof_fleet_minions{status="stale"}) > 0
        for: 2h
        annotations:
          summary: "{{ $value }} minions have no recent state run. `saltproof fleet --status stale` names them."
      - alert: SaltFleetNotWatched
        expr: max(saltproof_fleet_current) == 0 or absent(saltproof_fleet_current)
        for: 15m
        annotations:
          summary: No saltproof is up to date with Salt. Its log has the cause.
