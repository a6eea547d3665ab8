# Alerts on the files that tablemend --metrics writes for node_exporter's textfile collector.
# List this file under rule_files in prometheus.yml. The label "check" is each file's name.
groups:
  - name: tablemend
    rules:
      - alert: TablemendTableNotEqual
        # Raise "for" above the time that watch takes to scan your largest table.
        expr: tablemend_table_equal == 0
        for: 15m
        annotations:
          summary: "{{ $labels.check }}: table {{ $labels.table }} is not known to be equal"

      - alert: TablemendFailed
        expr: tablemend_status == 2
        for: 5m
        annotations:
          summary: "{{ $labels.check }}: tablemend could not compare everything"

      - alert: TablemendWatchStopped
        expr: time() > tablemend_expiry_timestamp_seconds
        for: 1m
        annotations:
          summary: "{{ $labels.check }}: tablemend watch is no longer writing its metrics"

      - alert: TablemendCheckOverdue
        # A run that was killed leaves the old file behind. Two days suit a nightly check.
        expr: time() - tablemend_table_last_full_check_timestamp_seconds > 2 * 86400
        for: 1h
        annotations:
          summary: "{{ $labels.check }}: table {{ $labels.table }} has had no recent full check"

      - alert: TablemendMetricsMissing
        # This fires if no file is left. Add {check="NAME"} to require a particular one.
        expr: absent(tablemend_last_update_timestamp_seconds)
        for: 15m
        annotations:
          summary: "Prometheus receives no metrics from tablemend"
