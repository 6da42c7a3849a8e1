# Rules group by `job`, so one Prometheus can watch several deployments whose job names start with geochirp.
groups:
  - name: geochirp-pipeline
    rules:
      - alert: GeochirpWorkerDown
        expr: up{job=~"geochirp.*"} == 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: A worker does not answer.
          runbook_url: deploy/runbook.md#geochirpworkerdown

      - alert: GeochirpNoWorkers
        expr: count by (job) (max_over_time(geochirp_assigned_partitions[6h])) unless sum by (job) (geochirp_assigned_partitions) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No worker is reading the input.
          runbook_url: deploy/runbook.md#geochirpnoworkers

      - alert: GeochirpStalled
        expr: sum by (job, instance) (geochirp_consumer_lag_records) > 0 and sum by (job, instance) (rate(geochirp_records_total[3m])) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A worker has posts waiting and is processing none.
          runbook_url: deploy/runbook.md#geochirpstalled

      - alert: GeochirpFallingBehind
        expr: sum by (job) (geochirp_consumer_lag_records) > 10000 and sum by (job) (deriv(geochirp_consumer_lag_records[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Lag is over 10,000 posts and growing.
          runbook_url: deploy/runbook.md#geochirpfallingbehind

      - alert: GeochirpNothingAnnotated
        expr: sum by (job) (rate(geochirp_records_total{outcome="annotated"}[10m])) == 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: No post has been annotated for half an hour.
          runbook_url: deploy/runbook.md#geochirpnothingannotated

      - alert: GeochirpManyRejected
        expr: sum by (job) (rate(geochirp_records_total{outcome="rejected"}[5m])) / sum by (job) (rate(geochirp_records_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of records cannot be read.
          runbook_url: deploy/runbook.md#geochirpmanyrejected

      - alert: GeochirpMostPostsLate
        expr: sum by (job) (rate(geochirp_late_posts_total[5m])) / sum by (job) (rate(geochirp_records_total{outcome="annotated"}[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most posts are too old for the window.
          runbook_url: deploy/runbook.md#geochirpmostpostslate

      - alert: GeochirpEstimatesStale
        expr: time() - max by (job) (geochirp_recluster_success_timestamp_seconds) > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The tag estimates have not been refreshed for a quarter of an hour.
          runbook_url: deploy/runbook.md#geochirpestimatesstale

  - name: geochirp-model
    rules:
      - alert: GeochirpModelRefused
        expr: sum by (job) (increase(geochirp_model_reload_failures_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: A new model was refused, and the old one is still in use.
          runbook_url: deploy/runbook.md#geochirpmodelrefused

      - alert: GeochirpModelsDiffer
        expr: count by (job) (count by (job, version) (geochirp_model_info)) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Workers are using different models.
          runbook_url: deploy/runbook.md#geochirpmodelsdiffer

      - record: job:geochirp_linked_posts:ratio_rate1h
        expr: sum by (job) (rate(geochirp_linked_posts_total[1h])) / sum by (job) (rate(geochirp_records_total{outcome="annotated"}[1h]))

      - alert: GeochirpLinkRateDropped
        expr: job:geochirp_linked_posts:ratio_rate1h < 0.5 * job:geochirp_linked_posts:ratio_rate1h offset 1d
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The share of posts linked to a place is under half of yesterday's.
          runbook_url: deploy/runbook.md#geochirplinkratedropped

      - record: job:geochirp_unknown_words:ratio_rate1h
        expr: sum by (job) (rate(geochirp_unknown_words_total[1h])) / sum by (job) (rate(geochirp_words_total[1h]))

      - alert: GeochirpVocabularyDrift
        expr: job:geochirp_unknown_words:ratio_rate1h > 0.15 + job:geochirp_unknown_words:ratio_rate1h offset 1d
        for: 30m
        labels: { severity: info }
        annotations:
          summary: The share of unknown words is 15 points above yesterday's.
          runbook_url: deploy/runbook.md#geochirpvocabularydrift
