# One job for each token. The rules and the dashboard look for job names that start with gearwatch.
global:
  evaluation_interval: 5s

rule_files: [rules.yml]

scrape_configs:
  - job_name: gearwatch
    scrape_interval: 5s
    # The target's `machine` names an agent that does not answer. One that does names itself.
    honor_labels: true
    authorization:
      credentials_file: gearwatch.token
    static_configs:
      - targets: [rig1.local:8420]
        labels: {machine: rig1}
      - targets: [rig2.local:8420]
        labels: {machine: rig2}
