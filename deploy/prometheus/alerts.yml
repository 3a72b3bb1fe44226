groups:
  - name: vedette
    rules:
      # /metrics is 503 while the database is down, which silences every other alert.
      - alert: VedetteDown
        expr: up{job="vedette"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica or its database does not answer.
      - alert: VedetteBusDown
        expr: vedette_bus_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: NATS is out of reach or stalled, so revocations and reports wait.
      - alert: VedetteEventsUnpublished
        expr: vedette_unpublished_events > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stored events are not reaching NATS.
      - alert: VedetteEventsParked
        expr: vedette_parked_events > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Events kept failing. See the service's `parked list`.
      - alert: VedetteFollowerLagging
        expr: vedette_follower_behind_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A follower is not level with its owner.
      - alert: VedetteErrors
        expr: |
          sum by (service) (rate(vedette_requests_total{status=~"5.."}[5m]))
            / sum by (service) (rate(vedette_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail.
