groups:
  - name: gearwatch
    rules:
      # The agent has applied its own delays, and knows what is shelved or in maintenance.
      - alert: GearboxFault
        expr: gearwatch_alarm_state{state="unacknowledged", kind=~"fault|limit"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} has the alarm {{ $labels.alarm }}"

      - alert: GearboxNeedsALook
        expr: gearwatch_alarm_state{state="unacknowledged", kind=~"unknown|lost"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has the alarm {{ $labels.alarm }}"

      # It came and went, perhaps while Prometheus was away.
      - alert: GearboxHadAnAlarm
        expr: gearwatch_alarm_state{state="cleared", kind=~"fault|limit"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} had the alarm {{ $labels.alarm }}, and nobody has seen it"

      # While one of the next three fires, the end of another alert means nothing.
      - alert: GearwatchGone
        expr: up{job=~"gearwatch.*"} == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "Nothing watches {{ $labels.machine }}: its agent does not answer"

      - alert: GearwatchStuck
        expr: >-
          up{job=~"gearwatch.*"} == 1
          unless on (job, instance) gearwatch_verdict_age_seconds <= 3
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "Nothing watches {{ $labels.machine }}: its agent gives no verdicts"

      - alert: GearwatchNotScraped
        expr: absent(up{job=~"gearwatch.*"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no job whose name starts with gearwatch

      - alert: GearwatchProblem
        expr: gearwatch_problem
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The agent of {{ $labels.machine }} has a problem with {{ $labels.part }}"

      - alert: GearwatchNameUsedTwice
        expr: gearwatch_other_agent == 1
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "Two agents publish as {{ $labels.machine }}"

      - alert: GearwatchUndelivered
        expr: gearwatch_messages_waiting > 100 or increase(gearwatch_messages_dropped_total[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.machine }} do not reach the broker"
