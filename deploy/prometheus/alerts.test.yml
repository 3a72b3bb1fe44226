# promtool test rules alerts.test.yml. In each case intel is ill and fleet is well.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{service="intel",job="vedette"}', values: 1 0x20}
      - {series: 'up{service="fleet",job="vedette"}', values: 1x20}
    alert_rule_test:
      - {alertname: VedetteDown, eval_time: 1m}
      - alertname: VedetteDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: intel, severity: critical, job: vedette}
            exp_annotations:
              summary: A replica or its database does not answer.
  - interval: 1m
    input_series:
      - {series: 'vedette_bus_connected{service="intel"}', values: 1 0x20}
      - {series: 'vedette_bus_connected{service="fleet"}', values: 1x20}
    alert_rule_test:
      - {alertname: VedetteBusDown, eval_time: 1m}
      - alertname: VedetteBusDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: intel, severity: warning}
            exp_annotations:
              summary: NATS is out of reach or stalled, so revocations and reports wait.
  - interval: 1m
    input_series:
      - {series: 'vedette_unpublished_events{service="intel"}', values: 0 3x20}
      - {series: 'vedette_unpublished_events{service="fleet"}', values: 0x20}
    alert_rule_test:
      - {alertname: VedetteEventsUnpublished, eval_time: 1m}
      - alertname: VedetteEventsUnpublished
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: intel, severity: warning}
            exp_annotations:
              summary: Stored events are not reaching NATS.
  - interval: 1m
    input_series:
      - {series: 'vedette_parked_events{service="intel"}', values: 0 1x20}
      - {series: 'vedette_parked_events{service="fleet"}', values: 0x20}
    alert_rule_test:
      - {alertname: VedetteEventsParked, eval_time: 1m}
      - alertname: VedetteEventsParked
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: intel, severity: warning}
            exp_annotations:
              summary: Events kept failing. See the service's `parked list`.
  - interval: 1m
    input_series:
      - {series: 'vedette_follower_behind_seconds{service="intel"}', values: 0+60x20}
      - {series: 'vedette_follower_behind_seconds{service="fleet"}', values: 0x20}
    alert_rule_test:
      - {alertname: VedetteFollowerLagging, eval_time: 1m}
      - alertname: VedetteFollowerLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: intel, severity: warning}
            exp_annotations:
              summary: A follower is not level with its owner.
  - interval: 1m
    input_series:
      - {series: 'vedette_requests_total{service="intel",status="200"}', values: 0+100x20}
      - {series: 'vedette_requests_total{service="intel",status="503"}', values: 0+5x20}
      - {series: 'vedette_requests_total{service="fleet",status="200"}', values: 0+1000x20}
      - {series: 'vedette_requests_total{service="fleet",status="404"}', values: 0+500x20}
      - {series: 'vedette_requests_total{service="fleet",status="500"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: VedetteErrors, eval_time: 1m}
      - alertname: VedetteErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: intel, severity: critical}
            exp_annotations:
              summary: Over 1% of requests fail.
